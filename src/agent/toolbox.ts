/** The catalog as one agent may use it. MCP and the library only put this into their own words. */
import { join, resolve } from 'node:path';
import * as z from 'zod/mini';
import type { Entry } from '../catalog/entry.ts';
import { SandboxError } from '../errors.ts';
import { executionsOf } from '../operations/executions.ts';
import { type ListedSkill, listSkills, policyOf, searchSkills } from '../operations/listing.ts';
import { type EffectivePolicy, resolvePolicy } from '../policy/effective.ts';
import { execOptionSchemas, validateOptions } from '../runtime/call.ts';
import { isInScope, isOfferedToAgents } from '../runtime/resolve.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { Skill } from '../skill/skill.ts';
import { type Arguments, badArguments, readArguments, required } from './arguments.ts';
import { builtInTools, FIELDS_OF } from './built-in.ts';
import { pathHider } from './host-paths.ts';
import { resolveInput } from './input.ts';
import { type BuiltIn, isBuiltIn, plainSkillOf, toolNameOf } from './names.ts';
import { belowSkill, carriedBy, readSkill } from './reading.ts';
import { fromData, fromEnvelope, fromThrown } from './result.ts';
import { argumentsFor, describe, schemaOf, toolOf } from './skill-tool.ts';
import { phrase } from './text.ts';
import type { Tool, ToolboxOptions, ToolContext, ToolResult } from './tool.ts';

interface Seen {
  entry: Entry;
  policy: EffectivePolicy;
}

export const toolboxShape = {
  only: execOptionSchemas.only,
  caller: execOptionSchemas.caller,
  maxTools: z.int().check(z.nonnegative()),
  files: execOptionSchemas.outDir,
};

export const noSuch = (noun: 'skill' | 'tool', name: string) =>
  new SandboxError('NOT_FOUND', `There is no ${noun} ${phrase(name, 200)}.`, 'Find a skill with search_skills.');

export class Toolbox {
  readonly #runtime: Runtime;
  readonly #options: ToolboxOptions & { caller: string; maxTools: number };
  #hider: ((text: string) => string) | undefined;

  constructor(runtime: Runtime, options: ToolboxOptions = {}) {
    validateOptions(
      { ...toolboxShape, secretSources: z.instanceof(Map), tokenId: z.string() },
      options,
      'tools(options)',
    );
    const { only, caller = 'local', maxTools = 30, files, secretSources, tokenId } = options;
    this.#runtime = runtime;
    this.#options = {
      only: only && [...only],
      caller,
      maxTools,
      files: files && resolve(files),
      secretSources,
      tokenId,
    };
  }

  get maxTools(): number {
    return this.#options.maxTools;
  }

  async skills(): Promise<ListedSkill[]> {
    const { only, caller } = this.#options;
    return (await listSkills(this.#runtime.services, { only, caller })).skills;
  }

  async list(): Promise<Tool[]> {
    const [{ services: host }, { maxTools, files }] = [this.#runtime, this.#options];
    const skills = await this.skills();
    const { entries } = await host.catalog.contents(false);
    const own = (skills.length > maxTools ? [] : skills).flatMap(({ name }) => entries.get(name) ?? []);
    const tools = await Promise.all(own.filter(({ hasEntry }) => hasEntry).map((one) => toolOf(host, one, !!files)));
    const others = skills.filter(({ name }) => !tools.some(({ skill }) => skill === name));
    return [...tools, ...builtInTools(others, !!files)];
  }

  /** Never rejects. A skill's tool works whether or not it is listed, as a client's list may be old. */
  async call(name: string, args: unknown, context: ToolContext = {}): Promise<ToolResult> {
    try {
      if (isBuiltIn(name)) return await this.#callBuiltIn(name, readArguments(args, FIELDS_OF[name]), context);
      const seen = await this.#seeTool(String(name));
      if (!seen?.entry.hasEntry) throw noSuch('tool', String(name));
      return await this.#run(seen.entry.name, seen, argumentsFor(seen.entry, args), context);
    } catch (error) {
      return fromThrown(error, this.#hide);
    }
  }

  /** A function of the host's has none. */
  async filesOf(skill: string): Promise<{ path: string; bytes: Buffer }[]> {
    // Copies, as the snapshot is what later calls run.
    return Array.from(carriedBy(await this.#load(skill)), ([path, { bytes }]) => ({ path, bytes: Buffer.from(bytes) }));
  }

  readonly #hide = (text: string): string => {
    if (!/[\\/]/.test(text)) return text;
    this.#hider ??= pathHider(this.#runtime.services, this.#options);
    return this.#hider(text);
  };

  #maySee(name: string, policy: EffectivePolicy): boolean {
    return isOfferedToAgents(this.#runtime.services, name, policy) && isInScope(this.#options.only, name);
  }

  /** A skill that is only unhealthy is seen, so that its call says when to come back, or gets its fallback. */
  async #see(name: string): Promise<Seen | undefined> {
    const { services: host } = this.#runtime;
    const entry = await host.catalog.lookUp(name.toLowerCase());
    if (!entry || !('kind' in entry)) return undefined;
    const policy = await policyOf(host, entry);
    return this.#maySee(entry.name, policy) ? { entry, policy } : undefined;
  }

  async #seeTool(tool: string): Promise<Seen | undefined> {
    const names = /^[a-z]/.test(tool)
      ? [plainSkillOf(tool)]
      : (await this.#runtime.services.catalog.contents()).entries.keys();
    const name = Iterator.from(names).find((name) => toolNameOf(name) === tool);
    return name === undefined ? undefined : this.#see(name);
  }

  async #load(name: string): Promise<Skill> {
    const { catalog, policy } = this.#runtime.services;
    const { entry } = (await this.#see(name)) ?? {};
    const skill = entry && (await catalog.load(entry).catch(() => undefined));
    // The catalog's outline can be older than the files.
    if (skill && skill.name === entry.name && this.#maySee(skill.name, resolvePolicy(policy, skill))) return skill;
    throw noSuch('skill', name);
  }

  async #callBuiltIn(name: BuiltIn, given: Arguments, context: ToolContext): Promise<ToolResult> {
    switch (name) {
      case 'search_skills':
        return fromData({ skills: await this.#search(given) });
      case 'read_skill':
        return fromData(readSkill(await this.#load(required(given, 'skill')), given));
      case 'read_result': {
        const from = { offset: given.offset, caller: this.#options.caller };
        return fromData(await executionsOf(this.#runtime).read(required(given, 'reference'), from));
      }
      case 'run_skill': {
        const [skill = '', ...path] = required(given, 'skill').split('/');
        const target = path.length > 0 ? `${skill}/${belowSkill(path.join('/'))}` : skill;
        const seen = await this.#see(skill);
        return this.#run(target, seen, resolveInput(given, seen && schemaOf(seen.entry)), context);
      }
    }
  }

  async #search({ query = '', namespace, limit = 10 }: Arguments): Promise<object[]> {
    const [{ services: host }, view] = [
      this.#runtime,
      { only: this.#options.only, caller: this.#options.caller, namespace },
    ];
    const found = query.trim()
      ? await searchSkills(host, query, { ...view, limit })
      : (await listSkills(host, view)).skills.slice(0, limit);
    return found.map((skill) => ({ name: skill.name, description: describe(skill), hasEntry: skill.hasEntry }));
  }

  /** A call of what is not seen goes on record and counts as a step, too. */
  async #run(target: string, seen: Seen | undefined, given: Arguments, context: ToolContext): Promise<ToolResult> {
    const { only, caller, files: folder, secretSources, tokenId } = this.#options;
    const { input, args, stdin, command, files, approval } = given;
    const { taskId, signal, isConversation, onEvent } = context;
    if (files?.length && !folder)
      throw badArguments('No folder for files has been set up, so a call can name none.', 'Pass the content as input.');
    const envelope = await this.#runtime.exec(
      target,
      {
        ...{ input, args, stdin, command, approval, caller, taskId, signal },
        ...{ files, only, forAgent: true, byName: true },
        preview: seen?.policy.preview === 'off' ? '16kB' : undefined,
      },
      {
        ...{ secretSources, tokenId, isConversation, onEvent },
        ...(folder && { filesFrom: { folder, nameOf: (path) => path }, defaultOutDir: (id) => join(folder, id) }),
      },
    );
    return fromEnvelope(envelope, this.#hide);
  }
}
