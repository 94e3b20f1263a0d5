/** Knows the requests that follow an observed one on the real network, where the simulation answers at once. */
import type { HostRule } from '../../policy/network.ts';

export type AllowEntry = Pick<HostRule, 'methods' | 'paths'> & {
  /** With its port, as a policy writes it. */
  host: string;
};

const GITHUB_FILES = ['objects.githubusercontent.com', 'release-assets.githubusercontent.com'];
const HUGGING_FACE_FILES = ['cdn-lfs.hf.co', 'cdn-lfs-us-1.hf.co', 'cas-bridge.xethub.hf.co'];

/** Each pattern matches a host and a path. The targets belong to the same service. */
const REDIRECTS: [from: RegExp, to: string[]][] = [
  [/^github\.com\/[^/]+\/[^/]+\/(archive|tarball|zipball)\//, ['codeload.github.com']],
  [/^github\.com\/[^/]+\/[^/]+\/releases\/(latest\/)?download\//, GITHUB_FILES],
  [/^github\.com\/[^/]+\/[^/]+\/raw\//, ['raw.githubusercontent.com']],
  [/^gist\.github\.com\/.*\/raw\b/, ['gist.githubusercontent.com']],
  [/^api\.github\.com\/repos\/[^/]+\/[^/]+\/(tarball|zipball)\b/, ['codeload.github.com']],
  [/^api\.github\.com\/repos\/[^/]+\/[^/]+\/releases\/assets\//, GITHUB_FILES],
  [/^huggingface\.co\/.*\/resolve\//, HUGGING_FACE_FILES],
  [/^drive\.google\.com\/uc$/, ['drive.usercontent.google.com']],
  [/^youtu\.be\//, ['www.youtube.com']],
];

/** Git lists a repository's refs with GET, and then fetches or pushes with a POST to the service that it named. */
export function findGitService({ pathname, searchParams }: URL): string | undefined {
  const service = pathname.endsWith('/info/refs') ? searchParams.get('service') : pathname.split('/').at(-1);
  return service === 'git-upload-pack' || service === 'git-receive-pack' ? service : undefined;
}

export const findRedirectTargets = ({ host, pathname }: URL): string[] =>
  REDIRECTS.flatMap(([from, to]) => (from.test(host + pathname) ? to : []));
