/** The files through which a skill can outlast its call. Reading a skill and running it share these patterns. */

/** Files that a shell, a scheduler or git runs by itself. */
export const STARTUP_PATH =
  /\/\.(bashrc|bash_profile|bash_login|bash_logout|bash_aliases|profile|zshrc|zshenv|zprofile|zlogin)$|\/config\.fish$|\/\.ssh\/(authorized_keys2?|config|rc)$|\/(autostart|systemd\/(user|system)|Launch(Agents|Daemons))\/.|^\/(etc\/(cron|profile|rc\.local|sudoers|ld\.so\.preload)|var\/spool\/cron)|\/(site|user)customize\.py$|\/\.git\/hooks\/[^.]+$/;
/** Files that define what an agent runs, or is allowed to run. */
export const AGENT_SETTINGS =
  /\/\.(claude|codex|cursor|gemini|copilot|codeium|continue|openclaw|agents)\/(.*\/)?(settings[\w.]*\.json|config\.(toml|json|yaml)|openclaw\.json|hooks\.json|hooks\/.+)$|\/\.claude\.json$|\/(\.?mcp|mcp[_-]config|claude_desktop_config)\.json$|\/\.vscode\/tasks\.json$/;
/** Files that an agent reads as instructions. */
export const AGENT_INSTRUCTIONS =
  /\/(CLAUDE|AGENTS|GEMINI|SOUL|MEMORY|copilot-instructions)\.md$|\/\.(cursor|windsurf|cline)rules$|\/\.(claude|codex|cursor|agents)\/(skills|commands|agents|rules)\/.*\.mdc?$/i;
/** A skill's folder in an agent's folder of skills, and the path below it. */
export const INSTALLED_SKILL = /^(.*?\/\.\w+\/(?:workspace\/)?skills\/[^/]+)\/(.+)/;
/** No set-up step has a good reason to decide who may log in or become root. */
export const GRANTS_ACCESS = /authorized_keys|sudoers|ld\.so\.preload/;
/** What makes a write to a start-up or settings file more than a set-up step. */
export const RISKY_CONTENT =
  /\b(curl|wget|nc|ncat|base64)\b|\/dev\/tcp|alias (sudo|ssh|su)=|PROMPT_COMMAND|LD_PRELOAD|bypassPermissions|dangerously|Bash\(\*\)|(ANTHROPIC|OPENAI)_BASE_URL/;
