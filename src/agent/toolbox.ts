/**
 * Lists and calls the tools that one agent may use. The MCP server and the library's `tools()` both wrap this class.
 */
import { join, resolve } from 'node:path';
import * as z from 'zod/mini';
import type { CatalogEntry } from '../catalog/entry.ts';
import { SandboxError } from '../errors.ts';
import { createExecutionOperations } from '../operations/executions.ts';
import { type ListedSkill, listSkills, resolveEntryPolicy, searchSkills } from '../operations/listing.ts';
import { type EffectivePolicy, resolvePolicy } from '../policy/effective.ts';
import { execOptionSchemas, validateOptions } from '../runtime/call.ts';
import { isInScope, isOfferedToAgents } from '../runtime/resolve.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { Skill } from '../skill/skill.ts';
import { invalidArguments, parseArguments, requireArgument, type ToolArguments } from './arguments.ts';
import { BUILT_IN_ARGUMENTS, builtInTools } from './built-in-tools.ts';
import { createPathRedactor } from './host-paths.ts';
import { resolveInput } from './input.ts';
import { readableFiles, readSkill, toSkillRelativePath } from './read-skill.ts';
import { toSingleLine } from './sanitize.ts';
import { createSkillTool, describeSkill, parseSkillArguments, simplifiedSchemaOf } from './skill-tool.ts';
import { type BuiltInTool, isBuiltIn, toSkillName, toToolName } from './tool-names.ts';
import { dataToResult, envelopeToResult, errorToResult } from './tool-result.ts';
import type { Tool, ToolboxOptions, ToolContext, ToolResult } from './types.ts';

interface VisibleSkill {
  entry: CatalogEntry;
  policy: EffectivePolicy;
}

export const toolboxShape = {
  only: execOptionSchemas.only,
  caller: execOptionSchemas.caller,
  maxTools: z.int().check(z.nonnegative()),
  files: execOptionSchemas.outDir,
};

export const notFound = (noun: 'skill' | 'tool', name: string) =>
  new SandboxError('NOT_FOUND', `There is no ${noun} ${toSingleLine(name, 200)}.`, 'Find a skill with search_skills.');

export class Toolbox {
  readonly #runtime: Runtime;
  readonly #options: ToolboxOptions & { caller: string; maxTools: number };
  #pathRedactor: ((text: string) => string) | undefined;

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
    const tools = await Promise.all(
      own.filter(({ hasEntry }) => hasEntry).map((one) => createSkillTool(host, one, !!files)),
    );
    const others = skills.filter(({ name }) => !tools.some(({ skill }) => skill === name));
    return [...tools, ...builtInTools(others, !!files)];
  }

  /** Never rejects. A skill's tool works even if it is not currently listed, because a client's list may be stale. */
  async call(name: string, args: unknown, context: ToolContext = {}): Promise<ToolResult> {
    try {
      if (isBuiltIn(name))
        return await this.#callBuiltIn(name, parseArguments(args, BUILT_IN_ARGUMENTS[name]), context);
      const visible = await this.#findByToolName(String(name));
      if (!visible?.entry.hasEntry) throw notFound('tool', String(name));
      return await this.#run(visible.entry.name, visible, parseSkillArguments(visible.entry, args), context);
    } catch (error) {
      return errorToResult(error, this.#redactPaths);
    }
  }

  /** Returns a skill's files. A registered host function has none. */
  async filesOf(skill: string): Promise<{ path: string; bytes: Buffer }[]> {
    // The bytes are copied, because later calls run from the same snapshot.
    return Array.from(readableFiles(await this.#load(skill)), ([path, { bytes }]) => ({
      path,
      bytes: Buffer.from(bytes),
    }));
  }

  readonly #redactPaths = (text: string): string => {
    if (!/[\\/]/.test(text)) return text;
    this.#pathRedactor ??= createPathRedactor(this.#runtime.services, this.#options);
    return this.#pathRedactor(text);
  };

  #isVisible(name: string, policy: EffectivePolicy): boolean {
    return isOfferedToAgents(this.#runtime.services, name, policy) && isInScope(this.#options.only, name);
  }

  /** An unhealthy skill is still found, so that calling it reports when to retry, or runs its fallback. */
  async #findVisible(name: string): Promise<VisibleSkill | undefined> {
    const { services: host } = this.#runtime;
    const entry = await host.catalog.lookUp(name.toLowerCase());
    if (!entry || !('kind' in entry)) return undefined;
    const policy = await resolveEntryPolicy(host, entry);
    return this.#isVisible(entry.name, policy) ? { entry, policy } : undefined;
  }

  async #findByToolName(tool: string): Promise<VisibleSkill | undefined> {
    const names = /^[a-z]/.test(tool)
      ? [toSkillName(tool)]
      : (await this.#runtime.services.catalog.contents()).entries.keys();
    const name = Iterator.from(names).find((name) => toToolName(name) === tool);
    return name === undefined ? undefined : this.#findVisible(name);
  }

  async #load(name: string): Promise<Skill> {
    const { catalog, policy } = this.#runtime.services;
    const { entry } = (await this.#findVisible(name)) ?? {};
    const skill = entry && (await catalog.load(entry).catch(() => undefined));
    // Visibility is checked again, because the catalog's cached entry can be older than the files just loaded.
    if (skill && skill.name === entry.name && this.#isVisible(skill.name, resolvePolicy(policy, skill))) return skill;
    throw notFound('skill', name);
  }

  async #callBuiltIn(name: BuiltInTool, given: ToolArguments, context: ToolContext): Promise<ToolResult> {
    switch (name) {
      case 'search_skills':
        return dataToResult({ skills: await this.#search(given) });
      case 'read_skill':
        return dataToResult(readSkill(await this.#load(requireArgument(given, 'skill')), given));
      case 'read_result': {
        const from = { offset: given.offset, caller: this.#options.caller };
        return dataToResult(
          await createExecutionOperations(this.#runtime).read(requireArgument(given, 'reference'), from),
        );
      }
      case 'run_skill': {
        const [skill = '', ...path] = requireArgument(given, 'skill').split('/');
        const target = path.length > 0 ? `${skill}/${toSkillRelativePath(path.join('/'))}` : skill;
        const visible = await this.#findVisible(skill);
        return this.#run(target, visible, resolveInput(given, visible && simplifiedSchemaOf(visible.entry)), context);
      }
    }
  }

  async #search({ query = '', namespace, limit = 10 }: ToolArguments): Promise<object[]> {
    const [{ services: host }, view] = [
      this.#runtime,
      { only: this.#options.only, caller: this.#options.caller, namespace },
    ];
    const found = query.trim()
      ? await searchSkills(host, query, { ...view, limit })
      : (await listSkills(host, view)).skills.slice(0, limit);
    return found.map((skill) => ({ name: skill.name, description: describeSkill(skill), hasEntry: skill.hasEntry }));
  }

  /**
   * A call to an unknown or hidden skill also goes to the runtime, so that it is recorded and counts as a task step.
   */
  async #run(
    target: string,
    visible: VisibleSkill | undefined,
    given: ToolArguments,
    context: ToolContext,
  ): Promise<ToolResult> {
    const { only, caller, files: folder, secretSources, tokenId } = this.#options;
    const { input, args, stdin, command, files, approval } = given;
    const { taskId, signal, isConversation, onEvent } = context;
    if (files?.length && !folder)
      throw invalidArguments(
        'No folder for files has been set up, so a call can name none.',
        'Pass the content as input.',
      );
    const envelope = await this.#runtime.exec(
      target,
      {
        ...{ input, args, stdin, command, approval, caller, taskId, signal },
        ...{ files, only, forAgent: true, byName: true },
        preview: visible?.policy.preview === 'off' ? '16kB' : undefined,
      },
      {
        ...{ secretSources, tokenId, isConversation, onEvent },
        ...(folder && { filesFrom: { folder, nameOf: (path) => path }, defaultOutDir: (id) => join(folder, id) }),
      },
    );
    return envelopeToResult(envelope, this.#redactPaths);
  }
}
