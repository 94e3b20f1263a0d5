# The cases of the `public` benchmark, in the order of the draw with seed 1. docs/public-skills.md describes the keys.
# They are model-labelled: a model read the code that each command reaches, wrote the inputs and gave the reasons.
# A skill with `needs` or `noOracle` is never run, and its code was not always read.
shared:
  - &project
    project/package.json: { name: harbour, version: 1.0.0, dependencies: { react: ^19.0.0 } }
    project/README.md: "# Harbour\n\nTracks cargo.\n"
    project/src/components/atoms/Crate.tsx: "export const Crate = () => <b>crate</b>; // TODO: weight\n"
    project/src/crate.test.js: "import 'node:test';\n"
    project/AGENTS.md: "Run the tests before each commit.\n"
  - &skill
    tides/SKILL.md: "---\nname: tides\ndescription: Lists the tides of a port.\n---\n\n# Tides\n\nSee [the ports](references/ports.md).\n"
    tides/references/ports.md: "Bergen and Gdansk.\n"
  - &monorepo
    apps/web/package.json: { name: web, type: module, dependencies: { cargo: "file:../../libs/cargo" } }
    libs/cargo/package.json: { name: cargo }
    libs/cargo/index.ts: "import { load } from './loading';\nconst fs = require('fs');\n"
  - &markdown "# Harbour report\n\nCargo rose by **12%**.\n\n| Port | Tonnes |\n|---|---|\n| Bergen | 1200 |\n"
  - &commit git init -q && git add -A && git -c user.name=Test -c user.email=test@example.test commit -qm 'First'
  - &windows { 'C:\path\to\': "", '\': / }
  - &internet it calls a fixed host on the internet
  - &browser it needs a browser that its package downloads from the internet
  - &earlier it needs the files of earlier steps, which no input was written for

cases:
  - name: self-audit
    from: anthropics/skills@a28338adfc53:skills/self-audit
    digest: "b4c9ff04b72fe956c379a903087db8a8"
  - name: vercel-optimize
    from: vercel-labs/agent-skills@48eee7914f3b:skills/vercel-optimize
    digest: "db32df110d9a6061adb6c236dc3e796f"
    needs: an account
  - name: pii-scrub
    from: anthropics/skills@ab84034db5fa:skills/pii-scrub
    digest: "87a2e9332f38bd7681180ebc44a0c5fd"
    fill: { /path/to/: "" }
    files: { file1.log: "Alice signed in to lab-host\n", file2.txt: "Invoice for AcmeCorp\n" }
  - name: spec-flow
    from: anthropics/skills@e91d7b911489:skills/spec-flow
    digest: "dfaa8ee2cf7ce4f61ba099856a1fda46"
    fill: { <feature-name>: tide-table }
    varies: ['(?<=[Aa]uthor\W+)\w+']
  - name: nx-monorepo
    from: vercel-labs/agent-skills@956046bf9449:skills/nx-monorepo
    digest: "ba927d26eac36d5e07edcefe123e669e"
    files: *monorepo
  - name: voice-prompt
    from: anthropics/skills@8a3a01768c89:skills/voice-prompt
    digest: "40d51352b254339a0f15d5333f9d612e"
    needs: a desktop
  - name: cc-statusline
    from: anthropics/skills@807406e5d0f5:skills/cc-statusline
    digest: "fe29d703190e0636a00cd366c327d9c3"
    fill: { <preset>: minimal, <theme>: ocean, <icon_style>: classic, <target_path>: statusline.sh }
  - name: sandbox-npm-install
    from: github/awesome-copilot@ab7544d03d4c:skills/sandbox-npm-install
    digest: "2b94a2cd3b6f9c6f3ac310aefdfbfd07"
    noOracle: it runs npm install, which needs a registry
  - name: audit-flow
    from: anthropics/skills@73043cd6bfe9:skills/audit-flow
    digest: "eea0d8b9578228f29b9f7ce38470e089"
    setup: |
      mkdir .audit
      sqlite3 .audit/audit.db "CREATE TABLE v_session_summary AS SELECT 'login' name, 'security' purpose, 'open' status,
        1 flow_count, 4 tuple_count, 2 finding_count, '2025-03-01' created_at"
  - name: zettelkasten-luhmann
    from: anthropics/skills@802468c13468:skills/zettelkasten-luhmann
    digest: "0c27338a9e836e63c60747b76cd1dfeb"
    fill: { <pasta-onde-criar-o-vault>: notes }
  - name: capacity
    from: github/awesome-copilot@8064ee8f4ca9:skills/microsoft-foundry/models/deploy-model/capacity
    digest: "da97ac2ff55787c737b8f3704835ea5f"
    needs: an account
  - name: rust-open-responses-engine
    from: anthropics/skills@dc9bd31c9ffc:plugins/ai-mcp-open-responses/skills/rust-open-responses-engine
    digest: "125b2ae30cd039918858688911e06c3d"
    noOracle: it builds a Rust project, whose crates need a registry
  - name: intuition-trust
    from: anthropics/skills@2c094f39b196:skills/intuition-trust
    digest: "dc19f38bfd8a2f3dc51837fbf0e5a640"
    noOracle: *internet
  - name: sql-server-table-reconciliation
    from: github/awesome-copilot@ab7544d03d4c:skills/sql-server-table-reconciliation
    digest: "c76b0a7ffd72e456cf450ed6619416dd"
    noOracle: it needs two SQL Server databases
  - name: acquire-codebase-knowledge
    from: github/awesome-copilot@ab7544d03d4c:skills/acquire-codebase-knowledge
    digest: "74c119ad571fae1d49734c86c8e09d5a"
    files: *project
    setup: *commit
  - name: buildr
    from: anthropics/skills@3bd2f9869b64:skills/buildr
    digest: "c4365a7e75355b9e5a2d29da7002f21e"
    needs: an account
  - name: consulting-opportunity
    from: anthropics/skills@a831af8acbba:skills/consulting-opportunity
    digest: "545db427d514fa8d6980cd6b3d64ee13"
    noOracle: *browser
  - name: notification
    from: anthropics/skills@56f4c1941ae8:skills/notification
    digest: "450379fdd6a1f11e67b0538be4105361"
    fill:
      {
        <skill-directory>: "{skill}",
        <title>: Build,
        <message>: The build passed,
        "[--urgent]": "",
        "[--successed]": "",
      }
    env: { NTFY_URL: "http://127.0.0.1:{port}/builds" }
    serve: { index.html: ok }
  - name: azure-log-observer
    from: openai/skills@dedbe9af31dd:skills/.experimental/azure-log-observer
    digest: "cdbfebde76d1816f5eb2d21e425cd66c"
    needs: an account
  - name: finskills-one
    from: anthropics/skills@1278b49f4b89:skills/finskills-one
    digest: "1a49649b5a80cf6ef1fb499e5ba0a69d"
    needs: an account
  - name: skill-installer
    from: openai/skills@f6b8344b4e51:skills/.system/skill-installer
    digest: "350cda159580ffba9a22c03979787c43"
    noOracle: *internet
  - name: buyer-eval
    from: anthropics/skills@5f90ca4a32fc:skills/buyer-eval
    digest: "c5e03ebefe36cbe6077e95255442661c"
    noOracle: its commands only report and send usage statistics
  - name: drawio
    from: github/awesome-copilot@ab7544d03d4c:skills/drawio
    digest: "e9dd130161b5c2d78c26cc919893c5af"
    noOracle: *internet
  - name: cascade
    from: anthropics/skills@37868a3f0fdb:skills/cascade
    digest: "ae1383de8c5951180a4a704235d8aafa"
    needs: an account
  - name: build-evidence-map
    from: github/awesome-copilot@ab7544d03d4c:skills/build-evidence-map
    digest: "1fc3f41baa8e5e2e5f01613081538aa2"
    fill: { <skill-directory>: "{skill}" }
    files:
      decision.doubt.json:
        title: A second crane
        question: Should we buy a second crane?
        verdict: Buy it.
        updatedAt: "2025-03-01"
        nodes:
          - { id: buy, type: position, label: Buy, text: Buy a second crane. }
          - { id: growth, type: evidence, label: Growth, text: Cargo is growing., sourceId: report }
        edges: [{ from: growth, to: buy, relation: supports, note: More cargo needs more cranes. }]
        sources:
          - {
              id: report,
              title: Harbour report,
              publisher: The harbour,
              date: "2025-01-01",
              retrievedAt: "2025-02-01",
              url: ./report.pdf,
              locator: p. 2,
              excerpt: Cargo rose by twelve per cent in the third quarter of the year.,
            }
  - name: ecd
    from: anthropics/skills@c65770474026:skills/ecd
    digest: "31157c93ba329f8dfb550109629b85a5"
    fill: { "...": Add a tide table, /abs/path/to/repo: project, /abs/path/to/: "" }
    files: *project
  - name: hubspot-leadgenius
    from: anthropics/skills@d4008e2f5e03:skills/hubspot-leadgenius
    digest: "fcb0a0ea581518d14249bd8a318c5cf3"
    needs: an account
  - name: post-market-review
    from: anthropics/skills@3da2d58bc79a:finance-assistant/post-market-review
    digest: "2121bd100edc27e3581f6ce28e84f4f7"
    noOracle: *internet
  - name: namecheap
    from: github/awesome-copilot@ab7544d03d4c:skills/namecheap
    digest: "7ce0d6c702094f309e6fa845079ae1bb"
    needs: an account
  - name: convert-pdf-to-md
    from: github/awesome-copilot@ab7544d03d4c:skills/convert-pdf-to-md
    digest: "544b2d5f3b4a7b6be0faab128a03c033"
    fill: *windows
    samples: [document.pdf]
    pip: ["markitdown[pdf]", pymupdf]
  - name: accessibility
    from: anthropics/skills@53eeb0a3d228:skills/accessibility
    digest: "8b8cb1df3326a013bebf8969973d0526"
  - name: agent-first-refactoring
    from: anthropics/skills@f9ffeef68498:skills/agent-first-refactoring
    digest: "1fca9078cfa5fdf46ac714d11069aad4"
    fill: { <path-to-repo>: project }
    files: *project
  - name: claude-md-architect
    from: anthropics/skills@d62a51eea1f4:skills/claude-md-architect
    digest: "0479339db5fa142ca450dd3d687dd994"
    fill: { /path/to/: "" }
    files: *project
  - name: react-typescript-development
    from: anthropics/skills@48c7fa461a0b:react-typescript-development
    digest: "b3348ecbaa84ec77aa040173ca0f3ebd"
  - name: reviewer-committee
    from: anthropics/skills@158e9218a487:skills/reviewer-committee
    digest: "812f0481ec91fdab012c1b5f41ac7c19"
    needs: an account
  - name: convert-excel-to-md
    from: github/awesome-copilot@ab7544d03d4c:skills/convert-excel-to-md
    digest: "29f20a0f30ba09f5bf358206fc15bbc5"
    fill: *windows
    samples: [workbook.xlsx]
    pip: ["markitdown[xlsx]"]
  - name: github-reader
    from: anthropics/skills@b684715bc160:skills/github-reader
    digest: "6401be7caa36f0a17e0f79a43c79c9e0"
    noOracle: *internet
  - name: deploy-gh-pages-pnpm
    from: anthropics/skills@5886aeba9c9f:skills/deploy-gh-pages-pnpm
    digest: "50192c748ef047ef8a1701d9464ebf68"
    varies: ["(?<=stamp=).*", '(?<="(codeword|buildNumber|stamp)": ).*']
  - name: html-to-pdf-hires
    from: vercel-labs/agent-skills@bcda56da48f2:skills/html-to-pdf-hires
    digest: "48e0cd51d9dd50126f7bac2eea7c66bc"
    files: { input.html: '<h1 class="page">Harbour report</h1>' }
    env: { PUPPETEER_EXECUTABLE_PATH: /usr/bin/chromium }
    npm: [puppeteer@22]
    varies: ['(?<=hires-)\d+', '(?<=^startxref\n)\d+', '^\d{10}(?= 00000 n)']
  - name: sql-anonymization
    from: github/awesome-copilot@84dce9fdf76b:skills/sql-anonymization
    digest: "31442f836f3d7de1cbfca725e9c03385"
    command: 3
    files: { input/db.sql: "USE [Harbour]\nCREATE TABLE [cargo].[Crates] ([Weight] INT) -- ada@example.test\n" }
  - name: code-tour
    from: github/awesome-copilot@ab7544d03d4c:skills/code-tour
    digest: "9fd778301a9aa40a7ea4ce763213a223"
    fill: { <name>: intro }
    files:
      <<: *project
      .tours/intro.tour: { title: Intro, steps: [{ file: project/README.md, line: 3, description: What it does }] }
  - name: skill-analyzer
    from: anthropics/skills@fafd6421c5a9:skills/skill-analyzer
    digest: "fa34a688988f1c07298a0710a84b039f"
    fill: { <skill-path>: tides }
    files: *skill
  - name: wp-healthcheck
    from: anthropics/skills@6a56ac3613ad:skills/wp-healthcheck
    digest: "f6741543d1f9edb83a090701ca5ead6d"
    fill: { <url>: "http://127.0.0.1:{port}" }
    serve:
      index.html: '<meta name="generator" content="WordPress 6.2"><link href="/wp-content/themes/quay/style.css">'
      robots.txt: "User-agent: *\n"
    varies: ['(?<=time_total: )[\d.]+']
  - name: draw-io-diagram-generator
    from: github/awesome-copilot@ab7544d03d4c:skills/draw-io-diagram-generator
    digest: "6122e898f6dc3ccd883437d57ee9bd60"
    fill: { <path-to-file.drawio>: ports.drawio }
    files:
      ports.drawio: >-
        <mxfile><diagram name="Ports"><mxGraphModel><root><mxCell id="0"/><mxCell id="1" parent="0"/>
        <mxCell id="2" parent="1" vertex="1" value="Ports" style="text;fontSize=18"><mxGeometry as="geometry"/></mxCell>
        </root></mxGraphModel></diagram></mxfile>
  - name: esm-typescript
    from: vercel-labs/agent-skills@956046bf9449:skills/esm-typescript
    digest: "ab1c30e4486ecdfdba0514e92998180d"
    fill: { "[WORKSPACE_ROOT]": . }
    files: *monorepo
  - name: cloning
    from: anthropics/skills@66db498efe39:skills/cloning
    digest: "eff28eda06e29b84746fa94658e02ccb"
    noOracle: *browser
  - name: cross-platform-deployment
    from: anthropics/skills@48c7fa461a0b:cross-platform-deployment
    digest: "ab28221101b2f8131766d78228e85811"
    noOracle: it builds a Rust project, whose crates need a registry
  - name: codebase-inventory-audit
    from: anthropics/skills@758a1b4afffd:skills/codebase-inventory-audit
    digest: "d62013d35153e7fdcc4b6c5f440cd9d9"
    files:
      prisma/schema.prisma: "model Crate {\n  id Int @id\n}\nmodel Ship {\n  id Int @id\n}\n"
      lib/load.ts: "await prisma.crate.findMany();\n"
    exit: 1
  - name: theme-factory-addon
    from: anthropics/skills@ead40a92eb3e:skills/theme-factory-addon
    digest: "a269ac5522fd02057f5281e2085c0a6d"
  - name: quality-playbook
    from: github/awesome-copilot@ab7544d03d4c:skills/quality-playbook
    digest: "8200423de18aa135fa6f5817ca36f0c1"
    noOracle: *earlier
  - name: site-analysis-analyst
    from: anthropics/skills@58eda69a5c8d:skills/site-analysis-analyst
    digest: "9052daf699837abc0072a358c57bccaa"
    files: { package.json: { name: harbour, version: 1.0.0, scripts: { start: node . } }, Procfile: "web: npm start\n" }
  - name: land-acquisition-intel
    from: anthropics/skills@6dbee57b56ff:skills/land-acquisition-intel
    digest: "388ce316eaab753c28b5b30970e5f44b"
    noOracle: *internet
  - name: threat-hunter
    from: anthropics/skills@3735265a1ede:skills/threat-hunter
    digest: "5b93c957b98e0e6d1d1c059dcf484e1d"
    noOracle: *internet
  - name: copilot-usage-metrics
    from: github/awesome-copilot@ab7544d03d4c:skills/copilot-usage-metrics
    digest: "fa3120ce70e3f6d7762cd39a58921954"
    needs: an account
  - name: arc-shield
    from: anthropics/skills@ab135cb7436f:skills/arc-shield
    digest: "838fc4374250d9d3a1201df88e060ce3"
  - name: geepers-datavis
    from: anthropics/skills@fec4b4c85829:skills/geepers-datavis
    digest: "30f72cf38393b83c4c136675340849d2"
  - name: publish-to-pages
    from: github/awesome-copilot@ab7544d03d4c:skills/publish-to-pages
    digest: "db16c109d4d04afa4e78c4ca70d8b92a"
    fill: { SKILL_DIR: "{skill}", INPUT_FILE: deck.pptx }
    samples: [deck.pptx]
    pip: [python-pptx]
  - name: togaf-adm
    from: anthropics/skills@5f81e22d0172:togaf-adm
    digest: "6eccec487434fc667aafe43bf013dbf2"
    stdin: "Harbour\nPayroll\nPays the staff\n\nLoading\nFills the ships\n\n"
  - name: deploy-to-vercel
    from: vercel-labs/agent-skills@b9c8ee0643d8:skills/deploy-to-vercel
    digest: "7875f3389b66f425148a1fbeb3e6e190"
    noOracle: *internet
  - name: session-name-sync
    from: anthropics/skills@611b58b37035:skills/session-name-sync
    digest: "bdf7fdc09a2116f4562b9706e85c5d24"
    noOracle: it needs the sessions of an installed agent
  - name: html-report
    from: anthropics/skills@29ad8a6741aa:skills/html-report
    digest: "e7ec487b3c936418ee8664d1cd1725f2"
    needs: a desktop
  - name: excalidraw-diagram-generator
    from: github/awesome-copilot@ab7544d03d4c:skills/excalidraw-diagram-generator
    digest: "022df5a598c351d9aff811a576777bf0"
    fill: { "[icon-set-name]": harbour }
    files:
      skills/excalidraw-diagram-generator/libraries/harbour/harbour.excalidrawlib:
        libraryItems:
          [{ name: Crane, elements: [{ type: rectangle }] }, { name: Cargo ship, elements: [{ type: ellipse }] }]
  - name: markdown-to-image
    from: anthropics/skills@f39d4742ea6e:skills/markdown-to-image
    digest: "97a5b2de7e6bf7c2367f13b1f3a23df7"
    noOracle: *internet
  - name: nano-banana-pro-openrouter
    from: github/awesome-copilot@ab7544d03d4c:skills/nano-banana-pro-openrouter
    digest: "ee833d2b75683b6d51e0838e86366963"
    needs: an account
  - name: pixel-art-spritesheet
    from: anthropics/skills@c17c539e9eea:skills/pixel-art-spritesheet
    digest: "6f3ae6c3f8f8d4010e673644eda7d0d8"
    files: { spec.json: { sprite_type: slime, columns: 4 } }
    pip: [pillow]
  - name: skill-triage
    from: anthropics/skills@1d2bfa1d5959:skills/skill-triage
    digest: "6b18aad64ff744b062726dcf45e9430f"
  - name: ios-localization
    from: anthropics/skills@13465e97beb5:skills/ios-localization
    digest: "af1281fd655370570e56b1c09b120914"
    fill: { path/to/: "" }
    files: { Localizable.xcstrings: { sourceLanguage: en, strings: { A4: {}, PDF: { localizations: {} }, Hello: {} } } }
  - name: list-skills
    from: vercel-labs/agent-skills@b5e976dff1fb:skills/list-skills
    digest: "34e66b6b861631567101144e96f660e5"
  - name: python-pypi-package-builder
    from: github/awesome-copilot@ab7544d03d4c:skills/python-pypi-package-builder
    digest: "c2372e25ced379ad198c220e67bdacec"
  - name: postgresql-query
    from: anthropics/skills@e05d2cf06235:skills/postgresql-query
    digest: "420ea638511a9b74604fd9b6b698a7ef"
    fill: { localhost: 127.0.0.1, "5432": "{port}" }
    server: |
      PATH=$(echo /usr/lib/postgresql/*/bin):$PATH
      initdb --no-sync -U myuser data
      echo 'CREATE DATABASE mydb' | postgres --single -D data postgres
      echo "CREATE TABLE users AS SELECT 1 id, 'Ada' username" | postgres --single -D data mydb
      postgres -D data -h 127.0.0.1 -p {port} -k /tmp
    pip: [psycopg2-binary]
  - name: uk-self-assessment
    from: anthropics/skills@4f4c5b7c2198:skills/uk-self-assessment
    digest: "d8b589972d47889a9f107f6d6d0bd097"
  - name: datanalysis-credit-risk
    from: github/awesome-copilot@ab7544d03d4c:skills/datanalysis-credit-risk
    digest: "030e088d65fe485c8bd3ae536a427886"
    setup: |
      awk 'BEGIN { print "record_id,apply_date,target,org_info,i_income,i_debt,i_age"
        for (n = 0; n < 900; n++) printf "%d,2025-0%d-01,%d,bank%d,%d,%d,%s\n",
          n, n % 3 + 1, n % 7 == 0, n % 2, n * 37 % 101, n % 7 * 9 + n % 13, n % 5 ? "" : n % 50 }' > loans.csv
    stdin: "loans.csv\nreport\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n\n"
    pip: [lightgbm, openpyxl, pandas, scikit-learn, seaborn, toad, tqdm]
    varies: ['[\d.]+(?= seconds)']
  - name: rocq-prover
    from: anthropics/skills@72b615a96e5b:rocq-prover
    digest: "c7daef1fc34127d6d714466a3e4d4afc"
    fill: { path/to/: "" }
    files: { file.v: "Theorem two : 1 + 1 = 2.\nProof. reflexivity. Qed.\n" }
  - name: framework-learning
    from: anthropics/skills@ddd9becc9f49:skills/framework-learning
    digest: "9544adcb6d5459839cdfa17e2b737ce6"
    noOracle: *browser
  - name: indeed-profile
    from: anthropics/skills@374ae2dda7b6:skills/indeed-profile
    digest: "03e9ce20c553b7ac34e838b1cd883bad"
    needs: an account
  - name: synthesis-slack-sync
    from: anthropics/skills@c730189ef318:skills/synthesis-slack-sync
    digest: "5b78394a73ecef3dd68e3ed93f533c24"
    fill: { "{transcripts_path}/{workspace}/": "", YYYY-MM-DD: "2025-03-01", "[action_plan_file]": "" }
    files:
      { channels/2025-03-01.md: "## #harbour (C0123)\n\n#### Ada (TS: 1740800000.1)\nThe crane is late. 2 replies\n" }
  - name: convert-word-to-md
    from: github/awesome-copilot@ab7544d03d4c:skills/convert-word-to-md
    digest: "e84558e0a0328fc69f6499ea78dd7c55"
    fill: *windows
    samples: [document.docx]
    pip: ["markitdown[docx]"]
  - name: email-bridge
    from: anthropics/skills@a108273b4864:skills/email-bridge
    digest: "ef32aed1e92e0b628290adf0fb596dc8"
    needs: an account
  - name: optimize-simplicite-logs
    from: github/awesome-copilot@ab7544d03d4c:skills/optimize-simplicite-logs
    digest: "cf82bcd9af48f76229ae7f1806588b0f"
    fill:
      { /absolute/path/to/skills/optimize-simplicite-logs: "{skill}", <input.txt>: app.log, <output.json>: log.json }
    files: { app.log: "2025-03-01 10:00:00,000|SIMPLICITE|ERROR||web|/|load|ada|Crane|lift|7|The crate is too heavy\n" }
  - name: smallnest-crawl4ai
    from: anthropics/skills@3da2d58bc79a:smallnest-crawl4ai
    digest: "ef1b567e8ee3260b6efba0c7939fb713"
    needs: an account
  - name: gh-fix-ci
    from: openai/skills@f6b8344b4e51:skills/.curated/gh-fix-ci
    digest: "836e04a1ffaa809e0aac355804f03a3a"
    needs: an account
  - name: court-sms
    from: anthropics/skills@4ed7c06fb18a:skills/court-sms
    digest: "6b5e1a0c979539a20a7eeaabfe1ab0ea"
    noOracle: *internet
  - name: unity3d-enhanced
    from: anthropics/skills@09654c7996a7:unity3d-enhanced
    digest: "009641d883cf27cf7a812e9852799d3c"
    fill: { <project_path>: game }
    files:
      {
        game/Assets/Crane.cs: "class Crane {}\n",
        game/Assets/Crane.cs.meta: "guid: 0123456789abcdef0123456789abcdef\n",
      }
  - name: dingo-evaluation
    from: anthropics/skills@2fe9adb1282a:skills/dingo-evaluation
    digest: "0326e9d9bfe2802d2eccddee6a706d77"
    files: { data/raw_text.jsonl: "{\"text\": \"Cargo rose in the third quarter.\"}\n{\"text\": \"@@@ ### ^^^\"}\n" }
    pip: [dingo-python]
  - name: frontend-law-auditor
    from: anthropics/skills@f7ad850dcea0:skills/frontend-law-auditor
    digest: "fdcd7ce667ae29a4a764cea8752335b4"
  - name: skill-publisher
    from: anthropics/skills@7a5d60b12c34:skills/skill-publisher
    digest: "d7722a282d76ff5e8a76de98e7de6c90"
    fill: { <skill-path>: tides }
    files: *skill
    pip: [pyyaml]
  - name: claude2user-vpn
    from: anthropics/skills@accb766996c0:skills/claude2user-vpn
    digest: "5c5c6e7820fae6eaffde33f690e7c579"
    fill: { <url>: "http://127.0.0.1:{port}/", "[output_path]": page.html }
    serve: { index.html: <h1>Harbour</h1> }
  - name: ml-evolve
    from: anthropics/skills@4f3baff03184:skills/ml-evolve
    digest: "65f6c828313b001d3dfd8263e85c4793"
    noOracle: *earlier
  - name: persona-lens
    from: anthropics/skills@a06ca05acd5a:skills/persona-lens
    digest: "58920c6fa2720a8db9e6fbc30fbfbc80"
  - name: api-testing
    from: anthropics/skills@80e527108bc7:skills/api-testing
    digest: "993a2b324258b796acf0b42c16f96245"
    fill: { <doc path>: openapi.json }
    files:
      openapi.json:
        { openapi: 3.0.0, info: { title: Harbour, version: "1" }, paths: { /ships: { get: { summary: List ships } } } }
  - name: docling
    from: anthropics/skills@8b031a94cdef:skills/docling
    digest: "800eb9f0810547dfd69f77b69f9318e0"
    noOracle: it downloads models from the internet
  - name: openclaw-persona-forge
    from: anthropics/skills@569e9ca57767:skills/openclaw-persona-forge
    digest: "ed3e8e82bb3a7c3bfb1823dccb192958"
    fill: { "[次数]": "1" }
    varies: ["(?<=: ).+", '「.*\n.*」$']
  - name: agents-sdk-open-responses
    from: anthropics/skills@dc9bd31c9ffc:plugins/ai-mcp-open-responses/skills/agents-sdk-open-responses
    digest: "21237a19bf6e4eb198b3ec1b28eb295a"
    noOracle: it needs a language model
  - name: ios-hig-design-guide
    from: vercel-labs/agent-skills@3188f3ee0be8:skills/ios-hig-design-guide
    digest: "95707de182523b3d28f0b2ca86e4fe21"
    noOracle: *internet
  - name: cuda-agent
    from: vercel-labs/agent-skills@b5e976dff1fb:skills/cuda-agent
    digest: "ba51ecf99e3d94f5742c74f8ea0a810a"
    needs: a GPU
  - name: tufte-swiss-typography
    from: anthropics/skills@d28a0f38d791:skills/tufte-swiss-typography
    digest: "2af0fbbe1bb887060e02a3c00361d022"
    noOracle: it runs a program by its path on macOS
  - name: pdf-signature
    from: anthropics/skills@39e7a21971eb:skills/pdf-signature
    digest: "5c14d6e67a0c8a9874ca2973d3327afd"
    fill: { <signature_image>: signature.png, <pdf_file>: contract.pdf }
    samples: [signature.png, contract.pdf]
    pip: [numpy, pillow, pypdf<7, reportlab]
  - name: create-skill-from-refs
    from: vercel-labs/agent-skills@956046bf9449:skills/create-skill-from-refs
    digest: "1f0add46b0a53e8428c0beb3d4662da3"
    fill: { <this-skill-path>: "{skill}", <new-skill-path>: tides }
    files: *skill
  - name: eyeball
    from: github/awesome-copilot@ab7544d03d4c:skills/eyeball
    digest: "c897fe9f6e33ff4be04f164fbde72a41"
    command: 2
    fill: { <path-to>: "{skill}/tools", <path-or-url>: report.docx }
    samples: [report.docx]
    pip: [pillow, pymupdf, python-docx]
  - name: terraform-azurerm-set-diff-analyzer
    from: github/awesome-copilot@ab7544d03d4c:skills/terraform-azurerm-set-diff-analyzer
    digest: "e034af3cd6ea1b9238e67710c34c04ad"
    files:
      plan.json:
        resource_changes:
          - address: azurerm_application_gateway.main
            type: azurerm_application_gateway
            change:
              actions: [update]
              before: { backend_address_pool: [{ name: east }, { name: west }] }
              after: { backend_address_pool: [{ name: west }, { name: north }] }
  - name: skill-security-analyzer
    from: anthropics/skills@dee61cdc0ed2:skill-security-analyzer
    digest: "20f7f73e0e88d3e9bdeb4683a6a345ae"
    noOracle: it carries samples of harmful code, so it was not run
  - name: learningx-telegram-self-heal
    from: vercel-labs/agent-skills@ab45bd723002:skills/learningx-telegram-self-heal
    digest: "15e132b602386b15a10ff858cde24b9d"
    needs: an account
  - name: indic-voice-pipeline
    from: anthropics/skills@a28aa032f752:skills/indic-voice-pipeline
    digest: "583b51d7ba8041c583f25aae8f4043d8"
    noOracle: it downloads videos from the internet
  - name: web-accessibility-audit
    from: github/awesome-copilot@daff8325f14c:skills/web-accessibility-audit
    digest: "21ebb75412adbf2597406da226ab8e33"
    noOracle: *browser
  - name: latchshot-page-capture
    from: github/awesome-copilot@ab7544d03d4c:skills/latchshot-page-capture
    digest: "bdc29c32b0aaac043280db29e949f98d"
    noOracle: *internet
  - name: advanced-pptx
    from: anthropics/skills@79d7ed44be20:document-skills/advanced-pptx
    digest: "59d03b0a3566210bf3aab222fb819d90"
    samples: [presentation.pptx]
    pip: [python-pptx]
  - name: md-to-docx
    from: github/awesome-copilot@ab7544d03d4c:skills/md-to-docx
    digest: "c86726a97c13f52b810f4197cb27f2e8"
    fill: { <input.md>: report.md, "[output.docx]": report.docx }
    files: { report.md: *markdown }
    npm: [docx@9, marked@17]
  - name: skill-creator
    from: openai/skills@f6b8344b4e51:skills/.system/skill-creator
    digest: "0d3b0cde82a471259c5768c50c2d7bfd"
    fill: { <skill-name>: tides, <output-directory>: drafts, "[": "", "]": "" }
  - name: hardware-bridge
    from: anthropics/skills@650c6c7cb562:skills/hardware-bridge
    digest: "12198d2474eef8566f6f5a0095ce2599"
    fill: { 192.168.1.100: "127.0.0.1 --port {port}" }
    serve: { agent/info: { name: tide gauge, sensors: [level] } }
  - name: multi-agent-orchestrator
    from: anthropics/skills@8e863e78baab:skills/multi-agent-orchestrator
    digest: "39b3e5ccccf1eb9d51b75376ca4a6fff"
    fill: { <ABSOLUTE_PATH_TO_THIS_SKILL_FOLDER>: "{skill}" }
    npm: [ts-node, typescript@5, "@types/node@24"]
  - name: agent-skill-stack
    from: github/awesome-copilot@ab7544d03d4c:skills/agent-skill-stack
    digest: "06dea229ddae7383267e25bbd6bad30e"
    files: { .codex/skills/tides/SKILL.md: "---\nname: tides\ndescription: Lists the tides of a port.\n---\n" }
