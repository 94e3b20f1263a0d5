/** Well-known npm packages. An import names its package, but only these names are trusted to exist as meant. */
import { toSet } from './words.ts';

export const KNOWN_NPM_PACKAGES = toSet(`
  @actions/core @anthropic-ai/sdk @apidevtools/swagger-parser @aws-sdk/client-s3 @aws-sdk/s3-request-presigner
  @axe-core/playwright @azure/identity @azure/storage-blob @babel/core @babel/generator @babel/parser @babel/traverse
  @babel/types @clack/prompts @dagrejs/dagre @elastic/elasticsearch @faker-js/faker @fal-ai/client
  @google-cloud/storage @google/genai @google/generative-ai @hono/node-server @huggingface/hub @huggingface/inference
  @huggingface/transformers @iarna/toml @inquirer/prompts @jimp/core @linear/sdk @marp-team/marp-cli
  @marp-team/marp-core @mermaid-js/mermaid-cli @modelcontextprotocol/sdk @mozilla/readability @napi-rs/canvas
  @notionhq/client @octokit/core @octokit/graphql @octokit/rest @pdf-lib/fontkit @playwright/test @resvg/resvg-js
  @resvg/resvg-wasm @sindresorhus/slugify @slack/web-api @solana/web3.js @supabase/supabase-js @svgdotjs/svg.js
  @typescript-eslint/parser @typescript-eslint/typescript-estree @viz-js/viz @vue/compiler-sfc @xmldom/xmldom acorn
  acorn-walk adm-zip ai ajv ajv-formats ansi-colors archiver async autoprefixer axe-core axios bcryptjs better-sqlite3
  big.js bignumber.js body-parser boxen bs58 cac camelcase canvas chalk change-case chardet chart.js cheerio chokidar
  chroma-js chrome-launcher chrome-remote-interface chrono-node clean-css cli-progress cli-table cli-table3 clipboardy
  color colorette colorjs.io colors commander consola cookie cors cron cron-parser cronstrue cross-spawn crypto-js
  css-tree cssnano csv csv-parse csv-parser csv-stringify csv-writer culori d3 d3-array d3-geo d3-scale d3-shape dagre
  date-fns date-fns-tz dayjs debug decimal.js dedent deepmerge diff discord.js docx docxtemplater dompurify dotenv
  dotenv-expand echarts ejs elkjs enquirer entities esbuild escape-html eslint espree esprima estree-walker ethers
  eventsource exceljs execa exifr express extract-zip fast-csv fast-deep-equal fast-glob fast-xml-parser fastify feed
  fflate figlet file-type filesize find-up fluent-ffmpeg fontkit form-data franc front-matter fs-extra fuse.js gifenc
  github-slugger glob globby google-auth-library googleapis got graphql graphql-request gray-matter groq-sdk
  handlebars he highlight.js hono html-entities html-minifier-terser html-to-text htmlparser2 http-proxy-agent
  https-proxy-agent ical-generator iconv-lite ics ignore image-size imapflow immer ini inquirer ioredis jest jimp joi
  jose js-beautify js-tiktoken js-yaml jsdom json-schema json5 jsonc-parser jsonpath-plus jsonrepair jsonschema
  jsonwebtoken jspdf jspdf-autotable jsqr jszip katex kleur ky less lighthouse lighthouse-logger linkedom liquidjs
  lodash lodash-es lru-cache lunr luxon lz-string madge magic-string mailparser mammoth markdown-it markdown-it-anchor
  markdown-it-footnote markdown-table markdownlint marked marked-highlight mathjax mathjax-full mathjs md5
  mdast-util-from-markdown mdast-util-to-string meow mermaid micromatch mime mime-types minimatch minimist minisearch
  mkdirp mocha moment moment-timezone mongodb mongoose ms mssql music-metadata mustache mysql2 nanoid natural
  node-cron node-fetch node-html-markdown node-html-parser node-ical nodemailer nunjucks octokit ollama open openai
  opentype.js ora p-limit p-map p-queue p-retry pa11y pako papaparse parse5 pdf-lib pdf-parse pdf2json pdfjs-dist
  pdfkit pdfmake pg picocolors picomatch pino pixelmatch pizzip playwright playwright-core playwright-extra pluralize
  pngjs postcss postcss-scss postcss-selector-parser postcss-value-parser postgres pptxgenjs prettier pretty-bytes
  pretty-ms prismjs progress prompts proper-lockfile proxy-agent pug puppeteer puppeteer-core puppeteer-extra
  puppeteer-extra-plugin-stealth qrcode qs ramda react react-dom react-icons reading-time redis rehype rehype-parse
  rehype-raw rehype-stringify remark remark-breaks remark-frontmatter remark-gfm remark-html remark-math remark-parse
  remark-rehype remark-stringify replicate resend rimraf robots-parser roughjs rss-parser rxjs sanitize-html sass
  satori sax semver sharp shelljs shiki showdown simple-git simple-statistics slugify smol-toml socket.io-client
  socks-proxy-agent sql.js sqlite3 string-width strip-ansi strip-json-comments stripe superagent svgo table
  tailwindcss tar terser tesseract.js three tiktoken tinycolor2 tinyglobby tmp toml topojson-client tough-cookie
  ts-morph ts-node tslib tsx turndown turndown-plugin-gfm twilio typescript underscore undici unified unist-util-visit
  unpdf unzipper uuid validator vega vega-lite viem vite vitest web-tree-sitter which winston wrap-ansi ws xlsx xml-js
  xml2js xmlbuilder2 xmldom xpath yaml yargs yargs-parser yauzl yazl youtube-transcript youtubei.js yup zod
  zod-to-json-schema zx`);
