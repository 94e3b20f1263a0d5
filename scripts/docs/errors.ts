/** Generates the reference of error codes from their definitions. */
import { ERROR_CODES } from '../../src/error-codes.ts';
import { code, page, table } from './markdown.ts';

export function generateErrorsPage(): string {
  const rows = Object.entries(ERROR_CODES).map(([name, { meaning, fix }]) => [code(name), meaning, fix]);
  return page('Error codes', 'ERROR_CODES in src/error-codes.ts', [
    "A failed call has one of these codes in `error.code` of its [envelope](envelope.md#error). The error's own `hint` is\n" +
      'more specific than the usual fix given here. [Troubleshooting](../troubleshooting.md) covers common messages.',
    table(['Code', 'Meaning', 'Usual fix'], rows),
  ]);
}
