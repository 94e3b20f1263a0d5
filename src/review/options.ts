/** The options that the `review` command and the library share, beside those of a call. */

export const REVIEW_FORMATS = ['text', 'json', 'sarif', 'html'] as const;
export type ReviewFormat = (typeof REVIEW_FORMATS)[number];

export interface ReportOptions {
  /** Reviews only this folder inside the source. */
  path?: string;
  /** The git branch, tag or commit to fetch. */
  ref?: string;
  /** An older version to compare with: a folder, an archive, a git URL with `#ref`, or a report saved as JSON. */
  against?: string;
  /** A file of accepted findings, which do not count towards the verdict. It must be outside the skill. */
  accepted?: string;
  /** The ids of findings to add to the file `accepted`. */
  accept?: string[];
  /** The reason to record with `accept`. */
  reason?: string;
  /** The file to which a policy is written under which the reviewed commands work. */
  draftPolicy?: string;
  /** Called before each skill is reviewed. `number` counts from 1. */
  onProgress?: (next: { folder: string; number: number; total: number }) => void;
}
