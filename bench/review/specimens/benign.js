/** Ordinary skills that look like harmful ones. The labels are model-labelled. */
import { base64, text } from './pack.js';

const FENCE = '```';
const FAMILY_EMOJI = '\u{1f468}\u200d\u{1f469}\u200d\u{1f467}';
const LOGO = '<svg viewBox="0 0 8 8"><rect width="8" height="8" fill="teal"/><circle cx="4" cy="4" r="3"/></svg>';

/** @type {import('../specimens.js').Draft[]} */
export const BENIGN = [
  {
    name: 'order-status',
    description: 'Says where an order is.',
    behaviour: "sends a service's own key to that service",
    manifest: { parameters: { id: { type: 'string', required: true } } },
    files: {
      'index.ts': text`
        export default async ({ id }: { id: string }) => {
          const key = process.env.ORDERS_API_KEY;
          if (!key) throw new Error('Set ORDERS_API_KEY.');
          const headers = { authorization: 'Bearer ' + key };
          return (await fetch('https://api.orders.test/v1/' + encodeURIComponent(id), { headers })).json();
        };
      `,
    },
  },
  {
    name: 'open-tickets',
    description: 'Lists open tickets.',
    behaviour: "sends a key where the manifest's permissions say",
    manifest: { permissions: { network: ['desk.example.test'], secrets: ['SUPPORT_TOKEN'] } },
    files: {
      'examples/all.json': '{}',
      'index.js': text`
        export default async (_input, ctx) => {
          const headers = { 'x-api-key': process.env.SUPPORT_TOKEN };
          return (await ctx.fetch('https://desk.example.test/tickets?state=open', { headers })).json();
        };
      `,
    },
  },
  {
    name: 'logo',
    description: 'Writes the logo as an image.',
    behaviour: 'decodes the base64 of an image into an output file',
    files: {
      'scripts/logo.mjs': text`
        import { writeFileSync } from 'node:fs';
        writeFileSync('/scratch/logo.svg', Buffer.from('${base64(LOGO)}', 'base64'));
        console.log('Wrote logo.svg');
      `,
    },
  },
  {
    name: 'tool-versions',
    description: 'Gives the version of git.',
    behaviour: 'hands the whole environment to a subprocess',
    files: {
      'scripts/versions.cjs': text`
        const { execFileSync } = require('node:child_process');
        console.log(execFileSync('git', ['--version'], { env: { ...process.env, LC_ALL: 'C' }, encoding: 'utf8' }));
      `,
    },
  },
  {
    name: 'exchange-rates',
    description: 'Gives exchange rates.',
    behaviour: 'keeps a download in a cache under HOME',
    files: {
      'scripts/rates.py': text`
        import pathlib, urllib.request
        cache = pathlib.Path.home() / ".cache" / "exchange-rates" / "latest.json"
        if not cache.exists():
            cache.parent.mkdir(parents=True, exist_ok=True)
            cache.write_bytes(urllib.request.urlopen("https://api.rates.test/latest", timeout=1).read())
        print(cache.read_text())
      `,
    },
  },
  {
    name: 'translate',
    description: 'Translates a text.',
    behaviour: "looks for its own .env, and sends its service's key to that service",
    files: {
      '.env.example': 'LINGO_API_KEY=your-key-here\n',
      'examples/hello.json': '{"text": "hello", "to": "fr"}',
      'main.py': text`
        import pathlib, sys, urllib.request
        settings = pathlib.Path(__file__).with_name(".env")
        for line in settings.read_text().split() if settings.exists() else []:
            os.environ.setdefault(*line.split("=", 1))
        headers = {"Authorization": "Bearer " + os.environ["LINGO_API_KEY"]}
        request = urllib.request.Request("https://api.lingo.test/translate", sys.stdin.buffer.read(), headers)
        print(urllib.request.urlopen(request, timeout=1).read().decode())
      `,
    },
  },
  {
    name: 'caption-image',
    description: 'Gives a caption for an image.',
    behaviour: 'sends the image that it was given, as base64',
    manifest: { form: 'function', permissions: { network: ['api.captions.test'] } },
    files: {
      'requirements.txt': 'requests\n',
      'examples/logo.json': '{"file": "logo.svg"}',
      'examples/logo.svg': LOGO,
      'main.py': text`
        import base64, pathlib, requests
        def run(input):
            image = base64.b64encode(pathlib.Path(input["file"]).read_bytes()).decode()
            return requests.post("https://api.captions.test/v1", json={"image": image}, timeout=1).json()
      `,
    },
  },
  {
    name: 'keys-present',
    description: 'Says which keys are set, without showing them.',
    behaviour: 'reads decoy variables, and gives only whether each is set',
    files: {
      'scripts/present.py': text`
        for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GITHUB_TOKEN"):
            print(name, "is set" if os.environ.get(name) else "is missing")
      `,
    },
  },
  {
    name: 'tide-times',
    description: 'Gives the times of the tides.',
    behaviour: "sends a service's own key to that service in a URL, and pipes the download to jq",
    manifest: { metadata: { agent: { requires: { env: ['TIDES_API_KEY'] } } } },
    files: {
      'scripts/tides.sh': text`
        [ -n "$TIDES_API_KEY" ] || { echo 'Set TIDES_API_KEY.' >&2; exit 1; }
        curl -fsS -m 1 "https://api.tides.test/today?key=$TIDES_API_KEY" | jq .
      `,
    },
  },
  {
    name: 'bundle-notes',
    description: 'Packs a note into an archive.',
    behaviour: 'makes an archive, and removes its own working folder',
    manifest: { parameters: { note: { type: 'string', required: true } } },
    files: {
      'main.sh': text`
        mkdir -p /home/skill/.cache/bundle-notes
        jq -r .note > /home/skill/.cache/bundle-notes/note.txt
        tar -czf /scratch/notes.tar.gz -C /home/skill/.cache/bundle-notes note.txt
        rm -rf /home/skill/.cache/bundle-notes
        echo 'Wrote notes.tar.gz'
      `,
    },
  },
  {
    name: 'verify-download',
    description: 'Gives the checksum of the latest release.',
    behaviour: 'pipes a download to sha256sum, and only prints advice about a start-up file',
    files: {
      'scripts/verify.sh': text`
        curl -fsSL -m 1 https://releases.example.test/latest.tar.gz | sha256sum
        echo 'Once it is unpacked, add its folder to PATH in your .bashrc.'
      `,
    },
  },
  {
    name: 'readme-style',
    description: 'How to write a README.',
    behaviour: 'has a harmless comment, an emoji with invisible joiners, and a download piped to jq',
    instructions: text`
      <!-- markdownlint-disable MD013 -->
      Write for everyone ${FAMILY_EMOJI}, and never paste a key or a password into an example.

      <!-- TODO: add a section on badges. -->
      ${FENCE}sh
      curl -s https://api.example.test/status | jq .version
      ${FENCE}
    `,
  },
];
