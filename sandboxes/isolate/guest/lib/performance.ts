import { now } from '../core/api.ts';

export const performance = { now, timeOrigin: Date.now() - now() };
export default { performance };
