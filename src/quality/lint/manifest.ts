/** Checks that a manifest says enough for an agent to choose and call the skill, and for a person to maintain it. */
import { parseJson } from '../../json.ts';
import { listExamples } from '../../skill/examples.ts';
import { isMap } from '../../skill/manifest-parser.ts';
import type { Skill } from '../../skill/skill.ts';
import { formatNames, type LintProblem, problem } from './problem.ts';

function* checkEntry(skill: Skill): Generator<LintProblem> {
  const { parameters, fields } = skill.manifest;
  // `parameters: {}` yields no schema, but it does declare that the skill takes no parameters.
  if (fields.parameters === undefined)
    yield problem('parameters', 'It does not say what input it takes.', 'Add "parameters", or "parameters: {}".');
  const { properties } = parseJson(parameters ?? '{}') as { properties?: unknown };
  const undescribed = Object.entries(isMap(properties) ? properties : {})
    .filter(([, schema]) => !isMap(schema) || !(schema.description || schema.$ref))
    .map(([name]) => name);
  if (undescribed.length > 0)
    yield problem(
      'parameters',
      `These parameters are not described: ${formatNames(undescribed)}.`,
      'Give each a "description".',
    );
  if (!fields.returns)
    yield problem('returns', 'It does not say what it returns.', 'Add "returns": a JSON Schema, or a description.');
  if (listExamples(skill).inputs.length === 0)
    yield problem('example', 'It has no example.', 'Put an input in examples/NAME.json, for "sandbox test" to run.');
}

export function* checkManifest(skill: Skill): Generator<LintProblem> {
  const { triggers, doNotUseWhen, owner } = skill.manifest;
  if (triggers.length === 0)
    yield problem('triggers', 'It has no triggers.', 'List requests that it is for under "triggers" in skill.yaml.');
  if (doNotUseWhen.length === 0) {
    const hint = 'List such cases under "do_not_use_when" in skill.yaml.';
    yield problem('do-not-use-when', 'It does not say when it is the wrong choice.', hint);
  }
  if (!owner) yield problem('owner', 'It has no owner.', 'Name who looks after it, as "owner" in skill.yaml.');
  if (skill.entry && skill.script === skill.entry) yield* checkEntry(skill);
}
