/** Checks requirements against the packages that an interpreter has, as the install and the sandbox's pip both do. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { findMissingRequirements } from '../../sandboxes/process/managers/python-environment.ts';
import { folder } from '../support/sandbox.js';

test("versions, markers and extras are checked, also those in an egg's requires.txt", () => {
  const site = folder({
    'New_Style-1.2rc1.dist-info/METADATA': 'Name: New-Style\nVersion: 1.2rc1\nRequires-Dist: absent; extra == "x"\n',
    'old-2.0.egg-info/PKG-INFO': 'Name: old\nVersion: 2.0\n',
    'old-2.0.egg-info/requires.txt': '[here]\nnew-style\n\n[gone]\nabsent\n\n[skipped:os_name == "nt"]\nabsent\n',
  });
  const python = { searchPath: [site], markers: { os_name: 'posix' } };
  const satisfied = ['new.style>=1.1', 'old[here,skipped]~=2.0', 'absent; os_name == "nt"'];
  const missing = ['new-style[x]', 'old[gone]', 'old>2', 'old=>1', 'pip'];
  assert.deepEqual(
    findMissingRequirements(python, [...satisfied, ...missing], []).map(({ spec }) => spec),
    missing,
  );
});
