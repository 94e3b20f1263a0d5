/** The directories that a skill sees. They are the same on every backend, and skills rely on them. */

/** The skill's own files, read-only. */
export const SKILL_DIR = '/skill';
/** The working directory. Input files are copied here, and output files are collected from here. */
export const WORK_DIR = '/scratch';
export const HOME_DIR = '/home/skill';
export const TMP_DIR = '/tmp';
/** `CLAUDE_PLUGIN_ROOT`. It is read-only, and holds only links into the skill. */
export const PLUGIN_DIR = '/run/sandbox/plugin';
/** A link to the workspace, for a rewritten command, in which the real path might need quotes. */
export const WORKSPACE_LINK = '/run/sandbox/workspace';

/** A workspace keeps its own path in the sandbox, so it can neither contain one of these nor be inside one. */
export const EXCLUSIVE_DIRS = [
  SKILL_DIR,
  HOME_DIR,
  '/run/sandbox',
  '/opt/skill-sandbox',
  '/node_modules',
  '/proc',
  '/sys',
  '/dev',
];
/** A workspace can be inside one of these, but cannot take its place. */
export const SYSTEM_DIRS = [
  WORK_DIR,
  TMP_DIR,
  '/etc',
  '/usr/bin',
  '/usr/lib',
  '/usr/share',
  '/usr/local/bin',
  '/usr/local/lib',
];
