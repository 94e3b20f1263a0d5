/** Finds what a virtual environment of the user's project already has, so that it is not installed a second time. */
import type { UserFiles } from '../../shell/user-files.ts';
import { normalizeName } from '../declarations/python-syntax.ts';
import type { InferredPackage } from './need.ts';

/** An environment has one folder in `lib`, for its version of Python. */
const MAX_VERSIONS = 5;

/** Returns the normalized names of its distributions and of its top-level modules. */
export function listVenvContents(user: UserFiles, venv: string): Set<string> {
  const versions = user.listProjectDir(`${venv}/lib`).slice(0, MAX_VERSIONS);
  const entries = versions.flatMap((version) => user.listProjectDir(`${venv}/lib/${version}/site-packages`));
  return new Set(entries.map((entry) => normalizeName(entry.replace(/-.*|\.py$/s, ''))));
}

/** A prepared package comes first on Python's search path, so it would also hide the project's own version. */
export function omitProvided(packages: InferredPackage[], user: UserFiles, venvs: Set<string>): InferredPackage[] {
  const provided = new Set(venvs.values().flatMap((venv) => listVenvContents(user, venv)));
  const isProvided = ({ name, modules }: InferredPackage) =>
    provided.has(name) || (modules.length > 0 && modules.every((module) => provided.has(normalizeName(module))));
  return packages.filter((each) => each.ecosystem !== 'pip' || !isProvided(each));
}
