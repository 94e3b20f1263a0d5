/** The policy file's format. Its types, its validation and the published JSON Schema all come from here. */
import * as z from 'zod/mini';
import { about, like, oneOrMore, parsed, section, setting, text, word } from './fields.ts';
import { handlingFields, sharedFields, wholeNumber } from './handling.ts';
import { isAddress, normalizeHost, parseHostPattern } from './hosts.ts';
import { LIMIT_NAMES, LIMITS, type LimitName, parseLimit } from './limits.ts';

const variable = like(/^[A-Za-z_]\w*$/, 'a variable name such as API_KEY');
const hostPattern = parsed(z.string(), parseHostPattern);
/** `./.notes/` means what `.notes` does. */
const changesGlob = parsed(
  like(/^(?![/~])(?!(.*\/)?\.\.(\/|$))(?!\.\/?$)[^\\]+$/, 'a glob relative to the output folder, with forward slashes'),
  (glob) => glob.replace(/^\.\/|\/$/g, ''),
);
const consent = word('deny', 'ask', 'allow');

const hostFields = {
  host: hostPattern,
  methods: setting(
    'HTTP methods. Absent: all.',
    oneOrMore(parsed(like(/^[A-Za-z-]+$/, 'one HTTP method'), (method) => method.toUpperCase())),
  ),
  paths: setting(
    'Globs over the path, without the query. Absent: all.',
    oneOrMore(like(/^\/[^#?]*$/, 'a glob that starts with "/", and has no query')),
  ),
};
const allowEntry = z.strictObject({
  ...hostFields,
  private: setting('The name may resolve to a non-public address.', z.boolean()),
});
const allowList = z.array(z.union([hostPattern, parsed(allowEntry, ({ host, ...rest }) => ({ ...host, ...rest }))]));
const denyList = z.array(
  z.union([hostPattern, parsed(z.strictObject(hostFields), ({ host, ...rest }) => ({ ...host, ...rest }))]),
);

function parseFixedNames(written: Record<string, string>): Record<string, string> {
  const pairs = Object.entries(written).map(([name, value]) => {
    const [host, address] = [normalizeHost(name), normalizeHost(value)];
    if (!host || isAddress(host)) throw new Error(`"${name}" is not a host name`);
    if (!address || !isAddress(address)) throw new Error(`"${value}" is not an IP address`);
    return [host, address];
  });
  return Object.fromEntries(pairs);
}

const limit = (name: LimitName) =>
  setting(
    LIMITS[name].about,
    parsed(z.union([z.string(), z.number()]), (value) => parseLimit(name, value)),
  );
const limits = Object.fromEntries(LIMIT_NAMES.map((name) => [name, limit(name)])) as Record<
  LimitName,
  ReturnType<typeof limit>
>;

/** What may stand both at the top of a policy and in a rule. */
const layer = {
  backend: setting('Where a skill runs.', word('auto', 'isolate', 'container')),
  limits: section('What one call may use.', z.strictObject(limits)),
  network: section(
    'What a skill may reach.',
    z.strictObject({
      declared: setting('Hosts that the manifest asks for.', consent),
      allow: section('Hosts to allow, on top of the inherited ones.', allowList),
      only: setting('In place of "allow": drops inherited entries and declared hosts.', allowList),
      deny: section('Hosts to refuse. This always wins.', denyList),
      resolve: section(
        'Fixed name resolution. It grants nothing.',
        parsed(z.record(z.string(), z.string()), parseFixedNames),
      ),
      proxyResolves: setting(
        "Let the operator's proxy resolve names, so that their addresses go unchecked.",
        z.boolean(),
      ),
    }),
  ),
  env: section(
    "The skill's environment variables.",
    z.record(variable, parsed(z.union([z.string(), z.number(), z.boolean()]), String)),
  ),
  install: setting('Downloading dependencies.', consent),
  dependencies: section(
    'Packages for skills that declare none.',
    z.strictObject({ pip: z.optional(z.array(text)), npm: z.optional(z.array(text)) }),
  ),
  commands: setting('Whether a remote caller may run more than the entry.', word('deny', 'allow')),
  calls: section(
    'The skills of the catalog that a skill may call.',
    z.strictObject({
      allow: section('Globs over their names.', z.array(text)),
      deny: section('Globs over their names. This always wins.', z.array(text)),
      most: setting('How many calls one call may lead to, at any depth.', wholeNumber(0, 1000)),
    }),
  ),
  changes: section(
    "What a call's change set may touch.",
    z.strictObject({
      allow: section(
        'Globs over protected paths that need no approval, relative to the output folder.',
        z.array(changesGlob),
      ),
    }),
  ),
  idempotent: setting('Whether a call is safe to repeat.', z.boolean()),
  ...handlingFields,
  isolate: section(
    'The isolate backend.',
    z.strictObject({
      reuse: setting('Whether a worker process may serve more calls of the same skill.', word('never', 'skill')),
      jail: setting(
        'auto: seccomp, inside bubblewrap where that works. required: both. off: no jail.',
        word('auto', 'required', 'off'),
      ),
    }),
  ),
  container: section('The container backend.', z.strictObject({ image: z.optional(text), runtime: z.optional(text) })),
  tier: setting('Decides which approval a call needs.', word('read', 'write', 'dangerous')),
  visibility: setting('Who may see and call a skill.', word('visible', 'hidden', 'disabled')),
};

const rule = z.strictObject({
  match: setting(
    "Globs over the skill's name. A skill picks its own name, so this alone can only narrow.",
    oneOrMore(text),
  ),
  source: setting(
    'Globs over the path or URL where the skill lies or was added from. A path is relative to this file.',
    oneOrMore(text),
  ),
  digest: setting(
    'The exact content of the skill.',
    oneOrMore(
      parsed(like(/^[Ss][Hh][Aa]256:[\da-fA-F]{64}$/, '"sha256:" and 64 hex digits'), (digest) => digest.toLowerCase()),
    ),
  ),
  secrets: section('Names of secrets to grant.', z.array(variable)),
  ...layer,
});

const tier = z.nullish(
  z.strictObject({
    approval: z.optional(word('none', 'confirm', 'double', 'deny')),
    roles: setting('Who may give the second yes of "double".', oneOrMore(text)),
  }),
);

const secret = z.strictObject({
  from: about(
    'Where the value is.',
    like(/^(env:[A-Za-z_]\w*|file:.+)$/, '"env:NAME" or "file:PATH", never the value itself'),
  ),
  hosts: setting('Where the value may be sent.', oneOrMore(hostPattern)),
  in: setting('Which parts of a request may carry it. Default: header.', oneOrMore(word('header', 'query', 'body'))),
  expose: setting('Hand the skill the value itself, and not a placeholder.', z.boolean()),
});

export const policyFile = z.strictObject({
  $schema: z.optional(z.string()),
  version: setting('The version of this format.', z.literal([1, '1'])),
  extends: setting('Presets or files to build on. Default: strict.', oneOrMore(text)),
  ...layer,
  tiers: section('The approval that each tier needs.', z.strictObject({ read: tier, write: tier, dangerous: tier })),
  ...sharedFields,
  secrets: section('Defines secrets. It grants neither a secret nor its hosts.', z.record(variable, secret)),
  skills: section('Rules. Every rule whose selectors all match applies, in order.', z.array(rule)),
});

export type PolicyFile = z.output<typeof policyFile>;
export type WrittenRule = z.output<typeof rule>;
export type WrittenLayer = Pick<PolicyFile, keyof typeof layer>;

export function policyJsonSchema(): object {
  return {
    title: 'skill-sandbox policy',
    ...z.toJSONSchema(policyFile, { io: 'input', target: 'draft-7', reused: 'ref' }),
  };
}
