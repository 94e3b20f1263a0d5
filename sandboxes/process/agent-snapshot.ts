/** The entry script of the agent's start-up snapshot. A Node that starts from it runs the script in its first argument. */
import { createRequire } from 'node:module';
import { startupSnapshot } from 'node:v8';

startupSnapshot.setDeserializeMainFunction(() => {
  const [, script = ''] = process.argv;
  createRequire(script)(script);
});
