/** The main module of each dynamic worker. `loader.js` puts the skill beside it. */
import skill from './skill.js';

export default { fetch: async (request) => Response.json(await skill(await request.json())) };
