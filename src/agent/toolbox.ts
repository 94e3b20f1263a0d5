/** Lists and calls the tools that one agent may use. The MCP server and the library's `tools()` both wrap this. */
import { realpathSync } from 'node:fs';
import { join, resolve } from 'node:path';
import * as z from 'zod/mini';
import type { CatalogEntry } from '../catalog/entry.ts';
import { SandboxError, tryOrUndefined } from '../errors.ts';
import { createExecutionOperations } from '../operations/executions.ts';
import { type ListedSkill, listSkills, resolveEntryPolicy, searchSkills } from '../operations/listing.ts';
import { type EffectivePolicy, resolvePolicy } from '../policy/effective.ts';
import { execOptionSchemas, type InternalCallOptions } from '../runtime/call.ts';
import { omitHiddenFiles } from '../runtime/hidden-skill-files.ts';
import { isInScope, isOfferedToAgents } from '../runtime/resolve.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { Skill } from '../skill/skill.ts';
import { isResultReference } from '../store/history.ts';
import { invalidArguments, parseArguments, requireArgument, type ToolArguments } from './arguments.ts';
import { BUILT_IN_ARGUMENTS, builtInTools } from './built-in-tools.ts';
import { createPathRedactor } from './host-paths.ts';
import { resolveInput } from './input.ts';
import { readableFiles, readSkill, toSkillRelativePath } from './read-skill.ts';
import { toSingleLine } from './sanitize.ts';
import { createSkillTool, describeSkill, parseSkillArguments, simplifiedSchemaOf } from './skill-tool.ts';
import { type BuiltInTool, isBuiltIn, isHashed, toSkillName, toToolName } from './tool-names.ts';
import { dataToResult, envelopeToResult, errorToResult } from './tool-result.ts';
import type { Tool, ToolboxOptions, ToolContext, ToolResult } from './types.ts';
import { checkWorkspace } from './workspace.ts';

interface VisibleSkill {
  entry: CatalogEntry;
  policy: EffectivePolicy;
}

export const toolboxShape = {
  only: execOptionSchemas.only,
  caller: execOptionSchemas.caller,
  maxTools: z.int().check(z.nonnegative()),
  files: execOptionSchemas.outDir,
  workspace: execOptionSchemas.workspace,
};

export const notFound = (noun: 'skill' | 'tool', name: string) =>
  new SandboxError('NOT_FOUND', `There is no ${noun} ${toSingleLine(name, 200)}.`, 'Find a skill with search_skills.');

export class Toolbox {
  readonly #runtime: Runtime;
  readonly #options: ToolboxOptions & { caller: string; maxTools: number };
  readonly #workspaceSpelling: string | undefined;
  #pathRedactor: ((text: string) => string) | undefined;

  constructor(runtime: Runtime, options: ToolboxOptions = {}) {
    const { only, caller = 'local', maxTools = 30, files } = options;
    this.#runtime = runtime;
    const given = options.workspace;
    const workspace = given && (tryOrUndefined(() => realpathSync(given)) ?? resolve(given));
    this.#workspaceSpelling = given;
    this.#options = {
      ...options,
      only: only && [...only],
      caller,
      maxTools,
      files: files && resolve(files),
      workspace,
    };
  }

  /** The real path of the project that the calls work in. */
  get workspace(): string | undefined {
    return this.#options.workspace;
  }

  get maxTools(): number {
    return this.#options.maxTools;
  }

  async skills(): Promise<ListedSkill[]> {
    const { only, caller } = this.#options;
    await this.#checkWorkspace();
    return (await listSkills(this.#runtime.services, { only, caller })).skills;
  }

  async list(): Promise<Tool[]> {
    const { services } = this.#runtime;
    const access = { hasFiles: Boolean(this.#options.files), workspace: this.workspace };
    const skills = await this.skills();
    const { entries } = await services.catalog.contents(false);
    const candidates = skills.length > this.maxTools ? [] : skills.flatMap(({ name }) => entries.get(name) ?? []);
    const callable = candidates.filter(({ hasEntry }) => hasEntry);
    const tools = await Promise.all(callable.map((entry) => createSkillTool(services, entry, access)));
    const others = skills.filter(({ name }) => !tools.some(({ skill }) => skill === name));
    return [...tools, ...builtInTools(others, access)];
  }

  /** Never rejects. A skill's tool works even if it is not currently listed, because a client's list may be stale. */
  async call(name: string, args: unknown, context: ToolContext = {}): Promise<ToolResult> {
    try {
      await this.#checkWorkspace();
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
    const files = readableFiles(await this.#load(skill));
    // The bytes are copied, because later calls run from the same snapshot.
    return Array.from(files, ([path, { bytes }]) => ({ path, bytes: Buffer.from(bytes) }));
  }

  readonly #redactPaths = (text: string): string => {
    if (!/[\\/]/.test(text)) return text;
    this.#pathRedactor ??= createPathRedactor(this.#runtime.services, this.#options);
    return this.#pathRedactor(text);
  };

  async #checkWorkspace(): Promise<void> {
    if (this.workspace) await checkWorkspace(this.#runtime.services, this.workspace, this.#options.files);
  }

  #isVisible(skill: CatalogEntry | Skill, policy: EffectivePolicy): boolean {
    return isOfferedToAgents(this.#runtime.services, skill, policy) && isInScope(this.#options.only, skill.name);
  }

  /** An unhealthy skill is still found, so that calling it reports when to retry, or runs its fallback. */
  async #findVisible(name: string): Promise<VisibleSkill | undefined> {
    const { services } = this.#runtime;
    const entry = await services.catalog.lookUp(name);
    if (!entry || !('kind' in entry)) return undefined;
    const policy = await resolveEntryPolicy(services, entry);
    return this.#isVisible(entry, policy) ? { entry, policy } : undefined;
  }

  async #findByToolName(tool: string): Promise<VisibleSkill | undefined> {
    // A hashed tool name cannot be reversed, so it is compared with that of every skill.
    const name = isHashed(tool)
      ? (await this.#runtime.services.catalog.contents()).entries.keys().find((name) => toToolName(name) === tool)
      : toSkillName(tool);
    return name === undefined ? undefined : this.#findVisible(name);
  }

  async #load(name: string): Promise<Skill> {
    const { services } = this.#runtime;
    const { entry } = (await this.#findVisible(name)) ?? {};
    const skill = entry && (await services.catalog.load(entry).catch(() => undefined));
    // Visibility is checked again, because the catalog's cached entry can be older than the files just loaded.
    const policy = skill && skill.name === entry.name && resolvePolicy(services.policy, skill);
    if (!policy || !this.#isVisible(skill, policy)) throw notFound('skill', name);
    return this.workspace ? omitHiddenFiles(services, this.workspace, skill, policy) : skill;
  }

  async #callBuiltIn(name: BuiltInTool, toolArgs: ToolArguments, context: ToolContext): Promise<ToolResult> {
    switch (name) {
      case 'search_skills':
        return dataToResult(await this.#search(toolArgs));
      case 'read_skill':
        return dataToResult(readSkill(await this.#load(requireArgument(toolArgs, 'skill')), toolArgs));
      case 'read_result': {
        const reference = requireArgument(toolArgs, 'reference');
        // The history keeps such a copy of a nested call's result too, which the caller was never given.
        if (isResultReference(reference))
          throw new SandboxError('NOT_FOUND', 'There is no such stored result.', "Pass a preview's reference in full.");
        const page = { offset: toolArgs.offset, caller: this.#options.caller };
        const executions = createExecutionOperations(this.#runtime);
        return dataToResult(await executions.read(reference, page));
      }
      case 'run_skill': {
        const [skill = '', ...path] = requireArgument(toolArgs, 'skill').split('/');
        const target = path.length > 0 ? `${skill}/${toSkillRelativePath(path.join('/'))}` : skill;
        const visible = await this.#findVisible(skill);
        const schema = visible && simplifiedSchemaOf(visible.entry);
        return this.#run(target, visible, resolveInput(toolArgs, schema), context);
      }
    }
  }

  async #search({ query = '', namespace, limit = 10 }: ToolArguments): Promise<object> {
    const filter = { only: this.#options.only, caller: this.#options.caller, namespace };
    const found = query.trim()
      ? await searchSkills(this.#runtime.services, query, { ...filter, limit: limit + 1 })
      : (await listSkills(this.#runtime.services, filter)).skills;
    const skills = found
      .slice(0, limit)
      .map((skill) => ({ name: skill.name, description: describeSkill(skill), hasEntry: skill.hasEntry }));
    const note = `More than ${limit} skills match. Use other words, or a higher limit.`;
    return found.length > limit ? { skills, hasMore: true, note } : { skills };
  }

  /** A call to an unknown or hidden skill also reaches the runtime, so that it is recorded and counts as a step. */
  async #run(target: string, visible: VisibleSkill | undefined, toolArgs: ToolArguments, context: ToolContext) {
    const { only, caller, files: folder, workspace, secretSources, tokenId } = this.#options;
    const { input, args, stdin, command, files, approval } = toolArgs;
    const { taskId, signal, isConversation, onEvent, presentQueued, askAboutChanges } = context;
    if (files?.length && !folder) {
      const hint = workspace
        ? "Skills have the project's files already. Leave out `files`, and give the paths in the input or the arguments."
        : 'Pass the text as input.';
      throw invalidArguments('No folder for files is set, so `files` cannot be used.', hint);
    }
    // A model's context is limited, so a large result is cut even if the policy sets no preview size.
    const preview = visible?.policy.preview === 'off' ? '16kB' : undefined;
    const options = { input, args, stdin, command, files, workspace, approval, caller, only, taskId, preview, signal };
    const internal: InternalCallOptions = {
      secretSources,
      tokenId,
      isConversation,
      startsAtRoot: true,
      onEvent,
      presentQueued,
      askAboutChanges,
    };
    internal.workspaceSpelling = this.#workspaceSpelling;
    if (folder) {
      internal.fileSource = { dir: folder, toSandboxPath: (path) => path };
      internal.defaultOutDir = (executionId) => join(folder, executionId);
    }
    const envelope = await this.#runtime.exec(target, { ...options, forAgent: true, byName: true }, internal);
    return envelopeToResult(envelope, this.#redactPaths, workspace);
  }
}
