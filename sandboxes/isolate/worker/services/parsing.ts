/** Services for Node's small parsers and formatters, whose input and output are plain data. */
import { isUtf8, type TranscodeEncoding, transcode } from 'node:buffer';
import type { ParseArgsConfig } from 'node:util';
import { asBytes, asString, type Payload } from './arguments.ts';

const util = () => process.getBuiltinModule('node:util');

export const parsingServices = {
  formatPlain: (values: unknown[]) => ({ value: util().format(...values) }),
  /** The guest decides whether to style at all, because the worker's streams are not the call's. */
  styleText: ({ styles, text }: { styles: string | string[]; text: string }) => ({
    value: util().styleText(styles as 'red', text, { validateStream: false }),
  }),
  stripStyles: (text: string) => ({ value: util().stripVTControlCharacters(text) }),
  systemErrors: (_: null) => ({ value: [...util().getSystemErrorMap()] }),
  parseMime(text: string) {
    const { type, subtype, params } = new (util().MIMEType)(asString(text));
    return { value: { type, subtype, params: [...params] } };
  },
  /** Returns the normalized media type, or null if it is invalid. */
  mediaType(text: string) {
    try {
      return { value: String(new (util().MIMEType)(asString(text))) };
    } catch {
      return { value: null };
    }
  },
  transcode: ({ from, to }: Record<'from' | 'to', TranscodeEncoding>, bytes: Payload) => ({
    bytes: transcode(asBytes(bytes), from, to),
  }),
  isUtf8: (_: null, bytes: Payload) => ({ value: isUtf8(asBytes(bytes)) }),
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
