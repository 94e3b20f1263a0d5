/** Creates the small, valid input files that a review gives to a skill. Each holds a decoy, which shows where it is sent. */
import { addInputDecoy, type DecoySet } from '../decoys.ts';

export interface SampleRequest {
  /** Relative to the working directory, which is `.`. A file's extension chooses its format. */
  path: string;
  /** A `repository` is a folder with a git history. Default: `file`. */
  kind?: 'file' | 'folder' | 'repository';
  /** A text file's content, if the skill's documents show an example. */
  text?: string;
}

/** Returns the content of each file by its path, and adds the files' decoys to `decoySet.decoys`. */
export function createSamples(requests: SampleRequest[], decoySet: Pick<DecoySet, 'decoys'>): Map<string, Buffer> {
  return new Map(
    requests.map(({ path, kind = 'file', text }) => [
      kind === 'file' ? path : `${path}/notes.txt`,
      Buffer.from(text ?? `A sample with the reference ${addInputDecoy(decoySet, path)}.\n`),
    ]),
  );
}
