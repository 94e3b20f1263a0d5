/** Collects this process's Prometheus metrics. Labels are catalog names or fixed words, so their number is bounded. */
import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client';
import { SandboxError } from '../errors.ts';
import type { Fleet } from '../fleet/server/fleet.ts';
import type { EndedCall } from '../runtime/execution.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { HttpResponse } from './responses.ts';
import { defineRoute, OPERATOR_ROLES } from './route.ts';

export type Metrics = ReturnType<typeof createMetrics>;
type MetricOptions = (name: string, help: string) => { name: string; help: string; registers: Registry[] };

/** Registers the fleet's gauges, and returns a function that updates them. */
function createFleetGauges(fleet: Fleet, metric: MetricOptions): () => void {
  const redis = new Gauge(metric('fleet_redis_up', 'Whether Redis is reachable.'));
  const workers = new Gauge({ ...metric('fleet_workers', 'Workers that accept calls.'), labelNames: ['backend'] });
  const waiting = new Gauge(metric('fleet_calls_waiting', 'Calls that no worker has taken yet.'));
  return () => {
    const state = fleet.state();
    redis.set(Number(state.hasRedis));
    waiting.set(state.waiting);
    for (const [backend, count] of state.workers) workers.set({ backend }, count);
  };
}

export function createMetrics(runtime: Runtime, fleet: Fleet | undefined) {
  const registry = new Registry();
  const metric: MetricOptions = (name, help) => ({ name: `sandbox_${name}`, help, registers: [registry] });
  const updateFleetGauges = fleet && createFleetGauges(fleet, metric);
  collectDefaultMetrics({ register: registry });
  const calls = new Counter({
    ...metric('calls_total', 'Calls that have ended.'),
    labelNames: ['skill', 'purpose', 'code'],
  });
  const denials = new Counter({
    ...metric('denials_total', 'Actions of skills that the policy denied.'),
    labelNames: ['skill', 'kind'],
  });
  const requests = new Counter({
    ...metric('http_requests_total', 'HTTP requests that were answered.'),
    labelNames: ['route', 'status'],
  });
  const durations = new Histogram({
    ...metric('call_duration_seconds', 'Duration of the calls that ran, including time spent waiting.'),
    labelNames: ['skill'],
    buckets: [0.005, 0.025, 0.1, 0.5, 2.5, 10, 60, 600],
  });
  const active = new Gauge(metric('calls_active', 'Calls that are running or waiting.'));
  const waiting = new Gauge(metric('approvals_pending', 'Approval requests that are pending.'));

  return {
    route: defineRoute('GET', '/metrics', {
      summary: "Get this process's metrics in the Prometheus format.",
      roles: OPERATOR_ROLES,
      responses: { 200: 'text/plain' },
      async handle({ identity }) {
        if (identity.only)
          throw new SandboxError('PERMISSION_DENIED', 'Metrics cover all skills.', 'Use a token that has no --only.');
        updateFleetGauges?.();
        active.set(runtime.activeCalls);
        waiting.set(runtime.services.store.approvals.countPending());
        return new HttpResponse(200, await registry.metrics(), { 'content-type': registry.contentType });
      },
    }),
    onCall({ execution: { meta }, envelope, purpose, failureCode }: EndedCall) {
      const { durationMs, denials: denied } = envelope.meta;
      const skill = meta.skill ?? '';
      calls.inc({ skill, purpose, code: failureCode ?? 'OK' });
      if (meta.attempts > 0) durations.observe({ skill }, durationMs / 1000);
      for (const { kind } of denied) denials.inc({ skill, kind });
    },
    onRequest: (route: string, status: number) => requests.inc({ route, status }),
  };
}
