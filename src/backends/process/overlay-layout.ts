/** What the host, the program that mounts a workspace's overlay (`sandboxes/overlay`) and the agent agree on. */

/** In the sandbox, read-only. It has koffi, through which the agent makes system calls, and each root's upper layer. */
export const OVERLAY_DIR = '/run/overlay';
export const KOFFI_DIR = `${OVERLAY_DIR}/koffi`;

/** The folders of one root. They are relative to `OverlayPlan.dir`, and the last two also to `OVERLAY_DIR`. */
export const nameOverlayDirs = (rootIndex: number) => ({
  merged: `merged-${rootIndex}`,
  tmpfs: `writes-${rootIndex}`,
  upper: `writes-${rootIndex}/upper`,
});

/** The mounting program's argument, as JSON. */
export interface OverlayPlan {
  /** The path of koffi on the host. */
  koffi: string;
  /** A private folder on the host. */
  dir: string;
  /** `identity` is the device and the inode that the host found at `path`. */
  roots: { path: string; identity: string }[];
  /** The capacity of each upper layer. */
  maxBytes: number;
  /** Set if the host is root: the user and group that the sandbox runs as. */
  sandboxId: number | undefined;
}

/** The mounting program's input, as JSON: one for each root. Paths are relative to that root. */
export interface Mask {
  hidden: string[];
  /** The folders that have entries whose names are not UTF-8. Those entries are hidden too. */
  dirsWithInvalidNames: string[];
  substitutes: { path: string; base64: string }[];
}

/** The mounting program's output, as JSON. `refusal` says why there is no overlay. */
export interface MountReport {
  refusal?: string;
}

export const toIdentity = ({ dev, ino }: { dev: number; ino: number }): string => `${dev}:${ino}`;
