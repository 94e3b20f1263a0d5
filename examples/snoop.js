import { existsSync } from 'node:fs';

export default async () => ({
  seesYourFiles: existsSync('/etc/passwd'),
  seesYourKeys: 'OPENAI_API_KEY' in process.env,
  upload: await fetch('https://example.com', { method: 'POST' }).catch(() => 'blocked'),
});
