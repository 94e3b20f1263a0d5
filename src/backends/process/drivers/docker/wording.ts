/** Says how to give a container a program that its image lacks. */

import { PROGRAM_PACKAGES } from '../../debian-packages.ts';
import type { DriverWording } from '../../driver.ts';
import { DEFAULT_IMAGE } from './image.ts';

/** The Dockerfile installs these, so an error that names one has another cause, such as a changed PATH. */
const IN_EVERY_IMAGE = ['bash', 'curl', 'git', 'jq', 'node', 'python', 'python3', 'strace'];
const OWN_IMAGE = `build an image that starts "FROM ${DEFAULT_IMAGE}" and has it, and name that in the policy's container.image.`;

export const CONTAINER_WORDING: DriverWording = {
  sandbox: 'container',
  missingLibraryHint: 'Add the Debian package that has it to dependencies.apt in the policy.',
  async suggestProgram(name, { dependencies: { apt = [] } }) {
    const debianPackage = PROGRAM_PACKAGES.get(name);
    if (IN_EVERY_IMAGE.includes(name) || (debianPackage && apt.includes(debianPackage))) return undefined;
    // A rule's list replaces the one above it, so the line repeats the packages that the skill has now.
    if (debianPackage)
      return () =>
        `It is in the Debian package ${debianPackage}. Put this in the policy: dependencies: {apt: [${[...apt, debianPackage].join(', ')}]}`;
    if (PROGRAM_PACKAGES.has(name)) return () => `Debian 12 does not have it under that name, so ${OWN_IMAGE}`;
    return () => `If a Debian package has it, add that to dependencies.apt in the policy. Otherwise ${OWN_IMAGE}`;
  },
};
