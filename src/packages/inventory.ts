/** Checks inferred packages against what a sandbox already has. */
import type { InferredPackage } from './inference/need.ts';
import type { Inventory } from './protocol.ts';

/** Whether the sandbox has the package, in any version, or has all that the package is wanted for. */
export function isInInventory(inventory: Inventory, inferred: InferredPackage): boolean {
  const { ecosystem, name, modules, programs, isRequested } = inferred;
  const isPython = ecosystem === 'pip';
  if (inventory[ecosystem].includes(name)) return true;
  // A package manager looks for the package itself, and not for a program or a module of that name.
  if (isRequested && name !== 'bun') return false;
  return (
    modules.length + programs.length > 0 &&
    modules.every((module) => (isPython ? inventory.modules : inventory.npm).includes(module)) &&
    programs.every((program) => inventory.programs.includes(program))
  );
}

/** A command asks for a version or for extras, which an inventory cannot vouch for. */
export const isExactRequest = ({ isRequested, name, spec }: InferredPackage): boolean => isRequested && spec !== name;
