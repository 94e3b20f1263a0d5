/** This process's figures, for Prometheus. A label is a name in the catalog or a word of ours, so their number is bounded. */
import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client';
import type { Envelope } from '../broker/envelope.ts';
import type { Execution } from '../runtime/execution.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { Answer, Refusal } from './answers.ts';
import { OPERATORS, type Route, route } from './route.ts';

export interface Metrics {
  route: Route;
  onCall(execution: Execution, envelope: Envelope): void;
  onRequest(route: string, status: number): void;
}

export function metricsOf(runtime: Runtime): Metrics {
  const registry = new Registry();
  const named = (name: string, help: string) => ({ name: `sandbox_${name}`, help, registers: [registry] });
  collectDefaultMetrics({ register: registry });
  const calls = new Counter({
    ...named('calls_total', 'Calls that have ended.'),
    labelNames: ['skill', 'purpose', 'code'],
  });
  const denials = new Counter({
    ...named('denials_total', 'What skills tried and were refused.'),
    labelNames: ['skill', 'kind'],
  });
  const requests = new Counter({
    ...named('http_requests_total', 'Requests that were answered.'),
    labelNames: ['route', 'status'],
  });
  const durations = new Histogram({
    ...named('call_duration_seconds', 'Calls that ran, with their waits.'),
    labelNames: ['skill'],
    buckets: [0.005, 0.025, 0.1, 0.5, 2.5, 10, 60, 600],
  });
  const active = new Gauge(named('calls_active', 'Calls that are running or waiting.'));
  const waiting = new Gauge(named('approvals_pending', 'Requests that wait for a person.'));

  return {
    route: route({
      method: 'GET',
      path: '/metrics',
      summary: "Get this process's figures, for Prometheus.",
      roles: OPERATORS,
      answers: { 200: 'text/plain' },
      async handle({ who }) {
        if (who.only)
          throw new Refusal(
            403,
            'PERMISSION_DENIED',
            'The metrics cover all skills, and this token does not.',
            'Use one with no scope.',
          );
        active.set(runtime.load);
        waiting.set(runtime.host.store.approvals.countPending());
        return new Answer(200, await registry.metrics(), { 'content-type': registry.contentType });
      },
    }),
    onCall({ meta, purpose, masked }, { error, meta: { durationMs, denials: denied } }) {
      const skill = meta.skill ?? '';
      calls.inc({ skill, purpose, code: error?.code ?? masked ?? 'OK' });
      if (meta.attempts > 0) durations.observe({ skill }, durationMs / 1000);
      for (const { kind } of denied) denials.inc({ skill, kind });
    },
    onRequest: (route, status) => requests.inc({ route, status }),
  };
}
