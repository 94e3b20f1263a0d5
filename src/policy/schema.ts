/** The policy file's format. Its types, its validation and the published JSON Schema all come from here. */
import * as z from 'zod/mini';
import { globalFields, handlingFields, integerBetween } from './call-handling.ts';
import { isAddress, normalizeHost, parseHostPattern } from './hosts.ts';
import { LIMIT_NAMES, LIMITS, type LimitName, parseLimit } from './limits.ts';
import {
  describe,
  keyword,
  nonEmptyString,
  oneOrMore,
  optionalKey,
  optionalSection,
  parseWith,
  stringMatching,
} from './schema-helpers.ts';

const variableName = stringMatching(/^[A-Za-z_]\w*$/, 'a variable name such as API_KEY');
const hostPattern = parseWith(z.string(), parseHostPattern);
/** `./.notes/` means what `.notes` does. */
const changesGlob = parseWith(
  stringMatching(
    /^(?![/~])(?!(.*\/)?\.\.(\/|$))(?!\.\/?$)[^\\]+$/,
    'a glob relative to the output folder, with forward slashes',
  ),
  (glob) => glob.replace(/^\.\/|\/$/g, ''),
);
const permissionMode = keyword('deny', 'ask', 'allow');

const hostFields = {
  host: hostPattern,
  methods: optionalKey(
    'HTTP methods. Absent: all.',
    oneOrMore(parseWith(stringMatching(/^[A-Za-z-]+$/, 'one HTTP method'), (method) => method.toUpperCase())),
  ),
  paths: optionalKey(
    'Globs over the path, without the query. Absent: all.',
    oneOrMore(stringMatching(/^\/[^#?]*$/, 'a glob that starts with "/", and has no query')),
  ),
};
const allowEntry = z.strictObject({
  ...hostFields,
  private: optionalKey('The name may resolve to a non-public address.', z.boolean()),
});
const allowList = z.array(z.union([hostPattern, parseWith(allowEntry, ({ host, ...rest }) => ({ ...host, ...rest }))]));
const denyList = z.array(
  z.union([hostPattern, parseWith(z.strictObject(hostFields), ({ host, ...rest }) => ({ ...host, ...rest }))]),
);

function parseFixedAddresses(raw: Record<string, string>): Record<string, string> {
  const pairs = Object.entries(raw).map(([name, value]) => {
    const [host, address] = [normalizeHost(name), normalizeHost(value)];
    if (!host || isAddress(host)) throw new Error(`"${name}" is not a host name`);
    if (!address || !isAddress(address)) throw new Error(`"${value}" is not an IP address`);
    return [host, address];
  });
  return Object.fromEntries(pairs);
}

const limitField = (name: LimitName) =>
  optionalKey(
    LIMITS[name].about,
    parseWith(z.union([z.string(), z.number()]), (value) => parseLimit(name, value)),
  );
const limitFields = Object.fromEntries(LIMIT_NAMES.map((name) => [name, limitField(name)])) as Record<
  LimitName,
  ReturnType<typeof limitField>
>;

/** What may stand both at the top of a policy and in a rule. */
const layerFields = {
  backend: optionalKey('Where a skill runs.', keyword('auto', 'isolate', 'container')),
  limits: optionalSection('What one call may use.', z.strictObject(limitFields)),
  network: optionalSection(
    'What a skill may reach.',
    z.strictObject({
      declared: optionalKey('Hosts that the manifest asks for.', permissionMode),
      allow: optionalSection('Hosts to allow, on top of the inherited ones.', allowList),
      only: optionalKey('In place of "allow": drops inherited entries and declared hosts.', allowList),
      deny: optionalSection('Hosts to refuse. This always wins.', denyList),
      resolve: optionalSection(
        'Fixed name resolution. It grants nothing.',
        parseWith(z.record(z.string(), z.string()), parseFixedAddresses),
      ),
      proxyResolves: optionalKey(
        "Let the operator's proxy resolve names, so that their addresses go unchecked.",
        z.boolean(),
      ),
    }),
  ),
  env: optionalSection(
    "The skill's environment variables.",
    z.record(variableName, parseWith(z.union([z.string(), z.number(), z.boolean()]), String)),
  ),
  install: optionalKey('Downloading dependencies.', permissionMode),
  dependencies: optionalSection(
    'Packages for skills that declare none.',
    z.strictObject({ pip: z.optional(z.array(nonEmptyString)), npm: z.optional(z.array(nonEmptyString)) }),
  ),
  commands: optionalKey('Whether a remote caller may run more than the entry.', keyword('deny', 'allow')),
  calls: optionalSection(
    'The skills of the catalog that a skill may call.',
    z.strictObject({
      allow: optionalSection('Globs over their names.', z.array(nonEmptyString)),
      deny: optionalSection('Globs over their names. This always wins.', z.array(nonEmptyString)),
      most: optionalKey('How many calls one call may lead to, at any depth.', integerBetween(0, 1000)),
    }),
  ),
  changes: optionalSection(
    "What a call's change set may touch.",
    z.strictObject({
      allow: optionalSection(
        'Globs over protected paths that need no approval, relative to the output folder.',
        z.array(changesGlob),
      ),
    }),
  ),
  idempotent: optionalKey('Whether a call is safe to repeat.', z.boolean()),
  ...handlingFields,
  isolate: optionalSection(
    'The isolate backend.',
    z.strictObject({
      reuse: optionalKey('Whether a worker process may serve more calls of the same skill.', keyword('never', 'skill')),
      jail: optionalKey(
        'auto: seccomp, inside bubblewrap where that works. required: both. off: no jail.',
        keyword('auto', 'required', 'off'),
      ),
    }),
  ),
  container: optionalSection(
    'The container backend.',
    z.strictObject({ image: z.optional(nonEmptyString), runtime: z.optional(nonEmptyString) }),
  ),
  tier: optionalKey('Decides which approval a call needs.', keyword('read', 'write', 'dangerous')),
  visibility: optionalKey('Who may see and call a skill.', keyword('visible', 'hidden', 'disabled')),
};

const ruleSchema = z.strictObject({
  match: optionalKey(
    "Globs over the skill's name. A skill picks its own name, so this alone can only narrow.",
    oneOrMore(nonEmptyString),
  ),
  source: optionalKey(
    'Globs over the path or URL where the skill lies or was added from. A path is relative to this file.',
    oneOrMore(nonEmptyString),
  ),
  digest: optionalKey(
    'The exact content of the skill.',
    oneOrMore(
      parseWith(stringMatching(/^[Ss][Hh][Aa]256:[\da-fA-F]{64}$/, '"sha256:" and 64 hex digits'), (digest) =>
        digest.toLowerCase(),
      ),
    ),
  ),
  secrets: optionalSection('Names of secrets to grant.', z.array(variableName)),
  ...layerFields,
});

const tierSchema = z.nullish(
  z.strictObject({
    approval: z.optional(keyword('none', 'confirm', 'double', 'deny')),
    roles: optionalKey('Who may give the second yes of "double".', oneOrMore(nonEmptyString)),
  }),
);

const secretSchema = z.strictObject({
  from: describe(
    'Where the value is.',
    stringMatching(/^(env:[A-Za-z_]\w*|file:.+)$/, '"env:NAME" or "file:PATH", never the value itself'),
  ),
  hosts: optionalKey('Where the value may be sent.', oneOrMore(hostPattern)),
  in: optionalKey(
    'Which parts of a request may carry it. Default: header.',
    oneOrMore(keyword('header', 'query', 'body')),
  ),
  expose: optionalKey('Hand the skill the value itself, and not a placeholder.', z.boolean()),
});

export const policyFileSchema = z.strictObject({
  $schema: z.optional(z.string()),
  version: optionalKey('The version of this format.', z.literal([1, '1'])),
  extends: optionalKey('Presets or files to build on. Default: strict.', oneOrMore(nonEmptyString)),
  ...layerFields,
  tiers: optionalSection(
    'The approval that each tier needs.',
    z.strictObject({ read: tierSchema, write: tierSchema, dangerous: tierSchema }),
  ),
  ...globalFields,
  secrets: optionalSection(
    'Defines secrets. It grants neither a secret nor its hosts.',
    z.record(variableName, secretSchema),
  ),
  skills: optionalSection('Rules. Every rule whose selectors all match applies, in order.', z.array(ruleSchema)),
});

export type PolicyFile = z.output<typeof policyFileSchema>;
export type ParsedRule = z.output<typeof ruleSchema>;
export type ParsedLayer = Pick<PolicyFile, keyof typeof layerFields>;

export function policyJsonSchema(): object {
  return {
    title: 'skill-sandbox policy',
    ...z.toJSONSchema(policyFileSchema, { io: 'input', target: 'draft-7', reused: 'ref' }),
  };
}
