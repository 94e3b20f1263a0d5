/** Small parsers of Node's whose input and output are both plain data. */
import type { ParseArgsConfig } from 'node:util';
import { asString } from './arguments.ts';

const util = () => process.getBuiltinModule('node:util');

export const parsingServices = {
  parseArgs(config: ParseArgsConfig) {
    // Without `args`, Node would parse the worker's own command line.
    const { values, positionals, tokens } = util().parseArgs({ ...config, args: config.args ?? [] } as ParseArgsConfig);
    return { value: { values, positionals, tokens } };
  },
  diff: ({ actual, expected }: Record<'actual' | 'expected', string | string[]>) => ({
    value: util().diff(actual, expected),
  }),
  parseEnv: (text: string) => ({ value: util().parseEnv(asString(text)) }),
  unescapeQuery: (text: string) => ({ value: process.getBuiltinModule('node:querystring').unescape(asString(text)) }),
};
