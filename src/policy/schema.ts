/** Defines the policy file's format. Its types, validation, JSON Schema and reference page all derive from this. */
import * as z from 'zod/mini';
import { BACKEND_SETTINGS } from '../backend-names.ts';
import { globalFields, handlingFields } from './call-handling.ts';
import { isAddress, normalizeHost, parseHostPattern } from './hosts.ts';
import { LIMIT_NAMES, LIMITS, type LimitName } from './limits.ts';
import {
  integerBetween,
  keyword,
  nonEmptyString,
  oneOrMore,
  optionalKey,
  optionalSection,
  parseWith,
  requiredKey,
  stringMatching,
  valueInRange,
} from './schema-helpers.ts';

const strings = z.array(nonEmptyString);
const variableName = stringMatching(/^[A-Za-z_]\w*$/, 'a variable name such as API_KEY');
const permissionMode = keyword('deny', 'ask', 'allow');
const hostPattern = parseWith(z.string(), parseHostPattern);
const httpMethod = parseWith(stringMatching(/^[A-Za-z-]+$/, 'one HTTP method'), (method) => method.toUpperCase());
const urlPathGlob = stringMatching(/^\/[^#?]*$/, 'a glob that starts with "/", and has no query');
const digest = stringMatching(/^[Ss][Hh][Aa]256:[\da-fA-F]{64}$/, '"sha256:" and 64 hex digits');
const RELATIVE_GLOB = /^(?![/~])(?!(.*\/)?\.\.(\/|$))(?!\.\/?$)[^\\]+$/;
const relativeGlob = stringMatching(RELATIVE_GLOB, 'a glob relative to the output folder, with forward slashes');

const hostFields = {
  host: requiredKey('A name, `*.` and a name (any subdomain), `*`, or an IP address. May end in `:PORT`.', hostPattern),
  methods: optionalKey('The HTTP methods that this entry applies to. Default: all methods.', oneOrMore(httpMethod)),
  paths: optionalKey('Globs for the URL path, such as `/repos/**`. Default: all paths.', oneOrMore(urlPathGlob)),
};
const allowEntry = z.strictObject({
  ...hostFields,
  private: optionalKey('Lets the name resolve to a non-public address, such as 10.0.0.5. Default: false.', z.boolean()),
});
const allowList = z.array(z.union([hostPattern, parseWith(allowEntry, ({ host, ...rest }) => ({ ...host, ...rest }))]));
const denyEntry = z.strictObject(hostFields);
const denyList = z.array(z.union([hostPattern, parseWith(denyEntry, ({ host, ...rest }) => ({ ...host, ...rest }))]));

function parseFixedAddresses(raw: Record<string, string>): Record<string, string> {
  const pairs = Object.entries(raw).map(([name, value]) => {
    const [host, address] = [normalizeHost(name), normalizeHost(value)];
    if (!host || isAddress(host)) throw new Error(`"${name}" is not a host name`);
    if (!address || !isAddress(address)) throw new Error(`"${value}" is not an IP address`);
    return [host, address];
  });
  return Object.fromEntries(pairs);
}

const network = z.strictObject({
  declared: optionalKey(
    "What to do about the hosts that a skill's manifest declares. `deny` ignores them, `ask` allows them once a person has approved the list, and `allow` allows them. Default: deny.",
    permissionMode,
  ),
  unlisted: optionalKey(
    'What to do about a request to a public host that no entry covers. `deny` denies it, and `ask` lets it wait while a person is asked. Default: deny.',
    z.enum(['deny', 'ask']),
  ),
  allow: optionalSection(
    'Hosts that a skill may reach, in addition to inherited entries. Each entry is a host or a map, and covers ports 80 and 443 unless it names a port (`:*` is any port). Default: none.',
    allowList,
  ),
  only: optionalKey(
    'Like `allow`, but replaces the inherited entries, and resets `declared` and `unlisted` to deny.',
    allowList,
  ),
  deny: optionalSection(
    'Hosts that a skill may never reach, even if an allow entry matches. An entry covers every port unless it names one. Default: none.',
    denyList,
  ),
  resolve: optionalSection(
    'A map from host names to fixed IP addresses, used instead of DNS. It does not allow the hosts. Default: none.',
    parseWith(z.record(z.string(), z.string()), parseFixedAddresses),
  ),
  proxyResolves: optionalKey(
    'Sends host names to your HTTP proxy without resolving them. The sandbox then cannot check their addresses, so the proxy must keep skills out of your private network. Default: false.',
    z.boolean(),
  ),
});

const LIMIT_DESCRIPTIONS: Record<LimitName, string> = {
  timeout:
    'Maximum wall-clock duration of a run and of saving its files, not counting the wait for a worker, an approval or an answer about a host. Default: 30s.',
  cpu: 'Maximum CPU time of a run, as a duration, summed over all of its threads and processes. Default: 10s.',
  memory: 'Maximum size of resident memory, beyond what the sandbox itself uses. At least 8MB. Default: 256MB.',
  disk: 'Maximum total size of the working directory, HOME and TMPDIR, including input files. Default: 64MB.',
  files: 'Maximum number of files and folders in the working directory, HOME and TMPDIR. Default: 10000.',
  output: 'Maximum size of the result. The stdout and stderr logs are each truncated at this size. Default: 1MB.',
  processes: 'Maximum number of processes and threads. An isolate can start none. Default: 64.',
  requests: 'Maximum number of HTTP requests in a run. Each redirect counts as a request. Default: 50.',
  response:
    'Maximum size of one HTTP request or response body. A body that the broker decompresses counts at its full size. Default: 10MB.',
};
const limitField = (name: LimitName) => optionalKey(LIMIT_DESCRIPTIONS[name], valueInRange(LIMITS[name]));
type LimitFields = Record<LimitName, ReturnType<typeof limitField>>;
const limits = z.strictObject(Object.fromEntries(LIMIT_NAMES.map((name) => [name, limitField(name)])) as LimitFields);

/** Debian's rule for a name, without a final hyphen, which would tell apt to remove the package. */
const debianPackage = stringMatching(
  /^[a-z0-9][a-z0-9.+-]{0,100}[a-z0-9+]$/,
  'the name of one Debian package, in lower case and with no version, such as poppler-utils',
);

const dependencies = z.strictObject({
  pip: optionalKey('Python packages, each written as a line of requirements.txt. Default: none.', strings),
  npm: optionalKey('npm packages, each written as `name` or `name@version`. Default: none.', strings),
  apt: optionalKey(
    "Debian packages to add to a container's image, such as `poppler-utils`. They are part of the image, so `install` does not apply to them. The native backend uses the host's programs instead. Default: none.",
    z.array(debianPackage),
  ),
  infer: optionalKey(
    "Whether to add the packages that the skill's instructions, its imports and the call's command name. Default: true.",
    z.boolean(),
  ),
});

const calls = z.strictObject({
  allow: optionalSection('Globs for the names of the skills that it may call. Default: none.', strings),
  deny: optionalSection('Globs for names that it may not call, even if `allow` matches. Default: none.', strings),
  most: optionalKey('Maximum number of nested calls in one call, at all depths. Default: 50.', integerBetween(0, 1000)),
});

const changes = z.strictObject({
  allow: optionalSection(
    'Globs for the protected paths, such as dot-files, that a call may write without approval. They are relative to the workspace or the output folder. Default: none.',
    z.array(parseWith(relativeGlob, (glob) => glob.replace(/^\.\/|\/$/g, ''))),
  ),
});

const workspaceGlobs = z.array(
  stringMatching(
    /^(?!(.*\/)?\.\.(\/|$))(?![!~])[^\0\n\\]*[^\0\n\\/.][^\0\n\\]*$/,
    'a glob as in .gitignore, with forward slashes',
  ),
);
const workspace = z.strictObject({
  access: optionalKey(
    'What a skill may do in a workspace that the caller gives it. With `read`, its changes are held. With `none`, it runs without the workspace. Default: write.',
    keyword('write', 'read', 'none'),
  ),
  hide: optionalSection(
    'Globs for further paths to hide, written as in `.gitignore`. They take precedence over `show`. Default: none.',
    workspaceGlobs,
  ),
  show: optionalSection(
    'Globs for paths to show although they look like secrets, such as `.env.test`. Default: none.',
    workspaceGlobs,
  ),
});

const isolate = z.strictObject({
  reuse: optionalKey(
    'Whether worker processes are reused. With `skill`, a worker serves many calls of one skill digest for one caller. With `never`, it serves one call. Every call gets a new isolate either way. Default: skill.',
    keyword('never', 'skill'),
  ),
  jail: optionalKey(
    'How the operating system confines a worker process. `auto` uses a seccomp filter, inside bubblewrap where that works. `required` rejects the call unless both work. `off` uses neither. Default: auto.',
    keyword('auto', 'required', 'off'),
  ),
});

const container = z.strictObject({
  image: optionalKey('The image to run, as built by `sandbox image build`. Default: skill-sandbox:1.', nonEmptyString),
  runtime: optionalKey(
    "The OCI runtime to use, such as `runsc` for gVisor. Default: the engine's own default.",
    nonEmptyString,
  ),
});

const native = z.strictObject({
  mounts: optionalSection(
    "Further folders or files of the host that the sandbox can read, each at its own path, such as `/opt/tools` or `~/.rustup`. A folder's `bin` is added to PATH. Default: none.",
    z.array(stringMatching(/^(~$|~?\/)[^\0\n]*$/, 'an absolute path, or one that starts with ~/')),
  ),
  overlay: optionalKey(
    'Whether a workspace is shown through an overlay where that works. With `false` it is always copied, as for a container. Default: true.',
    z.boolean(),
  ),
});

/** The keys that are valid both at the top level of a policy and in a rule under `skills`. */
const layerFields = {
  backend: optionalKey(
    "Where a skill runs. `isolate` is a V8 isolate, for JavaScript and TypeScript. `container` is a Docker container. `native` runs the host's programs under bubblewrap. `auto` uses the isolate if it can run the skill, then a container if an engine answers, and otherwise `native`. Default: auto.",
    keyword(...BACKEND_SETTINGS),
  ),
  limits: optionalSection('Resource limits for one call. A duration needs its unit, and 1MB is 2^20 bytes.', limits),
  network: optionalSection('The hosts that a skill may reach over HTTP and HTTPS. By default there are none.', network),
  env: optionalSection(
    'A map of environment variables for the skill. Values are passed as text, exactly as written. Default: none.',
    z.record(variableName, parseWith(z.union([z.string(), z.number(), z.boolean()]), String)),
  ),
  install: optionalKey(
    "Whether a skill's dependencies may be downloaded from pip and npm registries. `deny` never downloads, `ask` needs a person's approval, and `allow` downloads without asking. Default: deny.",
    permissionMode,
  ),
  dependencies: optionalSection('Packages to install besides those that the skill declares.', dependencies),
  commands: optionalKey(
    "With `allow`, a model or an HTTP caller may run a shell command or any script in a skill that has an entry script. With `deny`, it may run only that skill's entry script. Default: deny.",
    keyword('deny', 'allow'),
  ),
  calls: optionalSection('Which other skills in the catalog a skill may call, and how often.', calls),
  changes: optionalSection('Which files a call may create, modify or delete without approval.', changes),
  workspace: optionalSection("What a skill can see and change in the user's project.", workspace),
  idempotent: optionalKey(
    'Declares that a call is safe to repeat. This enables `retry`, and marks TIMEOUT and INTERRUPTED errors as retryable. Default: false.',
    z.boolean(),
  ),
  ...handlingFields,
  isolate: optionalSection('Settings of the isolate backend.', isolate),
  container: optionalSection(
    'Settings of the container backend. A policy that sets one never falls back to `native`.',
    container,
  ),
  native: optionalSection('Settings of the native backend.', native),
  tier: optionalKey(
    "The skill's risk level, which selects the approval under `tiers` that a call needs. It does not restrict what the skill can do. A manifest can raise its tier, but not lower it. Default: read.",
    keyword('read', 'write', 'dangerous'),
  ),
  visibility: optionalKey(
    'Who can list and call a skill. `visible`: everyone. `hidden`: operators, but not models or HTTP callers. `disabled`: nobody. Default: visible.',
    keyword('visible', 'hidden', 'disabled'),
  ),
};

const ruleSchema = z.strictObject({
  match: optionalKey(
    'Selects skills by name, with one or more globs. A skill chooses its own name, so a rule with only this selector can restrict a skill but cannot grant it anything.',
    oneOrMore(nonEmptyString),
  ),
  source: optionalKey(
    'Selects skills by their path, or by the path or URL that they were added from, with one or more globs. A glob also covers everything below what it names. Paths are relative to the policy file.',
    oneOrMore(nonEmptyString),
  ),
  digest: optionalKey(
    'Selects skills by their exact content, with one or more `sha256:` digests.',
    oneOrMore(parseWith(digest, (text) => text.toLowerCase())),
  ),
  secrets: optionalSection('Names of the top-level `secrets` to grant. Default: none.', z.array(variableName)),
  ...layerFields,
});

const tierSchema = z.strictObject({
  approval: optionalKey(
    'The approval that a call needs. `none`: no approval. `confirm`: one approval. `double`: two approvals, one of them from one of `roles`. `deny`: the call is always rejected.',
    keyword('none', 'confirm', 'double', 'deny'),
  ),
  roles: optionalKey(
    'One of the two people who approve must have one of these roles. Default: admin.',
    oneOrMore(nonEmptyString),
  ),
});
const tiers = z.strictObject({
  read: optionalSection('For skills of the tier `read`, which by default need no approval.', tierSchema),
  write: optionalSection('For skills of the tier `write`, which by default need `confirm`.', tierSchema),
  dangerous: optionalSection('For skills of the tier `dangerous`, which by default need `double`.', tierSchema),
});

const secretSchema = z.strictObject({
  from: requiredKey(
    'Where to read the value: `env:NAME` for an environment variable, or `file:PATH` for a file.',
    stringMatching(/^(env:[A-Za-z_]\w*|file:.+)$/, '"env:NAME" or "file:PATH", never the value itself'),
  ),
  hosts: optionalKey('The hosts that may receive the value. Required unless `expose` is true.', oneOrMore(hostPattern)),
  in: optionalKey(
    'The parts of a request in which the placeholder is replaced by the value. Default: header.',
    oneOrMore(keyword('header', 'query', 'body')),
  ),
  expose: optionalKey('Gives the skill the real value instead of a placeholder. Default: false.', z.boolean()),
});

export const policyFileSchema = z.strictObject({
  $schema: optionalKey('The location of the JSON Schema, for editors. The sandbox ignores it.', z.string()),
  version: optionalKey('The version of the policy format. The only version is 1.', z.literal([1, '1'])),
  extends: optionalKey('One or more presets or files to inherit from. Default: strict.', oneOrMore(nonEmptyString)),
  ...layerFields,
  tiers: optionalSection('The approval that a call needs, for each tier.', tiers),
  ...globalFields,
  secrets: optionalSection(
    'Defines secrets, by the name of the variable that a skill sees. A rule must still grant each secret, and `network` must still allow its hosts. Default: none.',
    z.record(variableName, secretSchema),
  ),
  skills: optionalSection(
    'Rules that override settings for particular skills. Every rule whose selectors (`match`, `source`, `digest`) all match is applied, in order. Default: none.',
    z.array(ruleSchema),
  ),
});

export type PolicyFile = z.output<typeof policyFileSchema>;
export type ParsedRule = z.output<typeof ruleSchema>;
export type ParsedLayer = Pick<PolicyFile, keyof typeof layerFields>;

export function policyJsonSchema(): object {
  const schema = z.toJSONSchema(policyFileSchema, { io: 'input', target: 'draft-7', reused: 'ref' });
  return { title: 'skill-sandbox policy', ...schema };
}
