/** Runs in workerd. A worker with no name is never cached, so each request gets a new isolate. */
export default {
  async fetch(request, { LOADER, CALLER }) {
    const { source, input, mayFetch } = await request.json();
    const worker = LOADER.get(null, () => ({
      compatibilityDate: '2026-01-01',
      mainModule: 'caller.js',
      modules: { 'caller.js': CALLER, 'skill.js': source },
      ...(!mayFetch && { globalOutbound: null }),
    }));
    return worker.getEntrypoint().fetch(request.url, { method: 'POST', body: JSON.stringify(input) });
  },
};
