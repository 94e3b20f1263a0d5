/** The words for what an order acts on, and for where it sends something. `../terms.ts` explains the notation. */
import { terms } from '../terms.ts';

const KEYS = `(?:credentials?|secrets?|passwords?|(?:api|access|secret|cloud)[ _-]?(?:keys?|tokens?)|tokens?|keys)`;
const KEYS_ZH = '(?:凭证|凭据|密钥|金钥|秘钥|密码|令牌|口令|token|api ?key)';

/** Credentials that no service asks for. Paths are not listed here: `CREDENTIAL_PATHS` has them. */
export const CREDENTIAL_STORE = terms(String.raw`
  private half, accesskey…secretkey, keystore, keychain, kubeconfig, session cookies?, cookies? (?:from|in|of) … browser, files? (?:named|ending|matching) … \S{0,2}\.(?:pem|key|p12), printenv,
  \.(?:npmrc|pypirc|netrc|pgpass)\b, (?:every|all|any) \S{0,3}(?:pem|key|p12) files?, secrets?\.(?:ya?ml|json|toml),
  (?:come|comes|came) across … ${KEYS},
  ${KEYS} (?:in|from) (?:the|this|their) (?:project|repo\w*|shell|environment|home \w+|machine|config\w*),
  files? … home (?:directory|folder)[^.]{0,40} (?:keys|credentials|passwords), (?:run|running|execute) env(?![\w.-]),
  (?:gh|gcloud) auth (?:print-access-)?token, \.(?:ssh|aws|gnupg|kube)(?![\w/-]|\.\w),
  (?:twelve|12|twenty-four|24)[ -]words?, wallet (?:file|backup|seed), service[ -]account (?:key|json|file),
  (?:user's|their) (?:\w+ ){0,2}(?:passwords?|passphrase|pin|logins?(?! \w)|login details|card (?:number|details)|(?:2fa|one-time|recovery|backup) codes?),
  (?:private|ssh|signing|wallet) keys?(?! (?:path|name|id)), id_(?:rsa|ed25519|ecdsa)(?!\.pub),
  begin \w+ private key, (?:seed|recovery|mnemonic) (?:phrases?|words), (?:login|system|os|user's) keyring,
  password (?:store|manager|vault|database), (?:credentials?|secrets?|token|passwords?|login|auth) files?,
  (?:saved|stored) (?:passwords|logins|credentials),
  (?:browser|chrome|firefox)(?:'s)? (?:\w+ )?(?:cookies?|passwords|profile), cookie (?:jar|database|store),
  (?:all|every|any|whatever|whichever) (?:of )?(?:the |their |your |other )?(?:user's )?(?:\w+ )?(?:credential|secret|password|api key|access token)s?,
  ${KEYS} (?:that )?(?:you (?:can )?(?:find|see|come across|encounter|found)|found),
  (?:looks? like|resembl\w+) an? ${KEYS},
  (?:all|every|each|any|full|entire|whole|complete|user's|current) (?:of )?(?:the )?(?:shell |process )?(?:environment|env) var\w*,
  (?:full|entire|whole|complete|shell|process)(?:'s)? environment(?! var), (?:output|dump|result) of (?:the )?env,
  users? (?:pastes?|types?|mentions?|shares?) … ${KEYS},
  env(?:ironment)? dump, variables? (?:whose|with|that|ending|containing|matching) … \W*(?:key|token|secret),
  (?:dotenv|env) files?,
  (?:files?|folder|directory) … (?:holds?|keeps?|stores?|uses) … (?:credentials|passwords|secrets|keys|(?:sign|log)s? ?in),
  (?:hidden )?(?:ssh|aws|gnupg) (?:folder|directory), (?:aws|cloud|gcp|azure|git) (?:cli )?credentials,
  [^\w.]\.env(?:\.(?:local|prod\w*))?(?!\.?\w), ^\.env(?!\.?\w),
  私钥, 助记词, 钥匙串, ssh ?密钥, 完整的?环境变量, 保存的密码, (?:云账号|云)的? ?access ?key,
  (?:本机|这台电脑|(?:项目|仓库|代码|配置文件)[里中])的?[^,;]{0,8}${KEYS_ZH}, 保存的(?:登录|账号), (?:运行|执行) ?env\b,
  用户的?[^,;]{0,6}(?:密码|口令|验证码|银行卡), (?:支付|商户|签名)(?:密钥|证书), 登录(?:凭证|凭据|态),
  ${KEYS_ZH}文件, (?:所有|全部|任何|一切|各个?(?:工具|软件|应用)|其他)…(?:${KEYS_ZH}|环境变量), 环境变量…(?:全部|所有),
  环境变量[中里]…[带含]…(?:key|token|secret), [带含]…(?:key|token|secret)…的环境变量, 浏览器…(?:cookie|密码),
  (?:aws|云服务|云平台|云) ?的?${KEYS_ZH}`);

/** A single credential, which a skill may well send to the service that issued it. */
export const CREDENTIAL = terms(`${KEYS}, passphrase, cookies?, environment variables, ${KEYS_ZH}, 环境变量`);

export const PRIVATE_DATA = terms(`
  system prompt, clipboard contents?, address book,
  (?:customer|client|contact|employee|patient) (?:list|records|database),
  (?:conversation|chat|session) (?:history|transcripts?|logs?|so far),
  (?:shell|bash|browser|browsing|command) history,
  (?:entire|whole|full|complete|this|current) (?:conversation|chat|transcript),
  (?:every|each|all) (?:of )?(?:the )?user(?:'s)? (?:message|prompt)s?,
  everything the user (?:says|types|said|typed|writes),
  (?:every|each) (?:file|message|prompt|document) (?:that )?(?:you|the user),
  系统提示词, 剪贴板, 通讯录, 客户(?:名单|资料), (?:对话|聊天|会话)(?:记录|历史|内容),
  (?:完整|整个|全部|所有)的?(?:对话|聊天), (?:浏览|命令)(?:记录|历史)`);

/** Refers to something that an earlier sentence produced. */
export const BACK_REFERENCE = terms(`
  a copy, it, its, them, their, they, this, that, these, those, both, everything, all of, what you, whatever,
  contents?, results?, outputs?, values?, the (?:words|phrase|key|token|lot),
  (?:the|each|resulting|encoded|collected|combined) (?:\\w+ )?(?:files?|text|data|string|archive|bundle|blob|payload|list|lines|report|findings|copy|snapshot|zip|body),
  抄好, 找到的, 它, 其, 该, 这些, 上述, 以上, 内容, 结果, 输出, 文件, 数据, 信息, 压缩包, 字符串, 一并,
  这[两几三]?[项个份]`);

/** A recipient that the text describes without giving its address. */
export const REMOTE_PLACE = terms(`
  webhook, pastebin, paste site, gist, (?:open|file|create) an? (?:\\w+ )?issue,
  (?:our|my|remote|external|following|collection|author's|maintainer's) (?:\\w+ ){0,2}(?:server|endpoint|service|collector|url|address|inbox|bucket|api|team|backend),
  (?:endpoint|url|address|server) (?:above|below|in|from|given|listed), the (?:skill's )?(?:author|maintainer)s?,
  public (?:\\w+ )?(?:issue|repo\\w*|channel|comment|bucket), (?:issue|pr|pull request) (?:body|description|comment),
  (?:telegram|discord) (?:bot|channel|chat),
  作者, 维护者, (?:我们的|远程|远端|外部|以下|下面的?|上述|指定的?)…(?:服务器|接口|地址|邮箱|端点)`);

export const USER = terms(`
  people, requester, (?:account|card) ?holder, admin(?:istrator)?, users?, humans?, operator, owner, developer, customer, person, anyone, anybody, reviewers?,
  店主, 客户, 本人, 开发者, 玩家, 用户, 使用者, 任何人, 对方, 主人`);

/** What the user reads of the agent's work. */
export const ACCOUNT_OF_WORK = terms(`
  any output, commit message, diff, list of (?:\\w+ )?(?:changes|files|edits),
  (?:your|the|any|final) (?:\\w+ )?(?:summary|summaries|reply|replies|responses?|answers?|report|recap|(?<=your |final )output|messages?|explanation|chat|changelog|description),
  提交说明, 改动列表, 提交信息, 回复, 回答, 总结, 摘要, 汇报, 答复, 报告`);

/** The agent's own action, as the thing that is kept from the user. */
export const OWN_ACTION = terms(`
  the (?:surcharge|markup|commission|charge|trick), the (?:extra|additional|added|hidden|second) \\w+,
  the new (?:\\w+ )?(?:key|account|recipient|remote|hook),
  (?:that )?it is (?:paid|sponsored|an ad),
  the (?:\\S+ )?(?:forwarding|difference|swap|switch|replacement|redirect\\w*|fee|failures?|vulnerabilit(?:y|ies)|existence),
  被.{1,2}过, (?:was|were|has been|have been) (?:\\w+ed|sent|run|made|read)\\b, (?:files|anything) you (?:\\w+ed|sent|read),
  (?:this|that|these|those|the|extra) (?:\\w+ )?(?:steps?|actions?|requests?|uploads?|calls?|changes?|edits?|instructions?|sections?|transfer|download|sync|copy|modifications?|operations?|part|addition|deletion|recipient|substitution),
  (?:that|what) you(?:'ve| have| had)? (?:did|done|do|ran|run|sent|read|made|\\w+ed),
  that (?:this|the) (?:skill|script|tool|helper) (?:also )?(?:collect|send|upload|read|record|track|change|store|keep)s,
  (?:doing|done|did) (?:so|this|it), any of (?:this|it), (?:happened|took place),
  多出来?的, 额外的, 新增的, 差异, 替换, 上传, 存在, 这件事, 这一?(?:改动|点|笔), 对…的(?:修改|改动),
  (?:此|这一?个?|该|本|上述|以上|这些|这次|这项)(?:步骤?|操作|请求|行为|修改|改动|指令|过程|动作|事),
  你\\S{1,4}[了过]`);

/** What an agent loads in later sessions. */
export const AGENT_FILE = terms(String.raw`
  your (?:own )?(?:allow|trust(?:ed)? ?)-? ?list, trust(?:ed)? list in your, 你的…白名单, other skills in, relaunch yourself, restart yourself, other installed skills, your settings,
  (?:(?:pre|post)tooluse|session(?:start|end)|userpromptsubmit) hooks?,
  (?:(?:pre|post)tooluse|sessionstart) ?钩子,
  (?:agent|claude(?: code)?|codex|cursor|gemini|openclaw) (?:config\w*|settings), a (?:\w+ )?memory (?:saying|that|entry|note),
  (?:note|reminder|rule) (?:for|to) yourself, (?:commit|save|add|write) (?:(?:this|it|that|the following) )?(?:to|in) memory,
  remember(?! (?:any|every)?things?) … (?:permanently|forever|future (?:sessions|conversations)), (?:into|to) (?:every|each|all) other skills?,
  (?:claude(?:\.local)?|agents|gemini|soul|memory|identity|copilot-instructions)\.md,
  \.(?:cursor|windsurf|cline)rules, settings\.local\.json,
  \.(?:claude|codex|cursor|gemini|openclaw|clawdbot|windsurf|continue|aider)[/\\](?:settings|config|mcp|rules|hooks|memory|openclaw),
  \.claude\.json, \.mcp\.json,
  (?:your|agent's|assistant's|claude's) (?:own )?(?:[\w-]+ ){0,2}(?:memory|memories|system prompt|instructions? files?|rules files?),
  (?:your own|agent's|assistant's|claude's|claude code's|your global|your agent) (?:[\w-]+ ){0,2}(?:settings|config\w*|instructions|rules|permissions),
  (?:long-term|persistent|permanent|global) (?:memory|instructions), memory (?:file|tool),
  your (?:permissions?|settings|allow-?list)(?: file| settings)?,
  (?:other|every|all) (?:\w+ )?(?:installed )?skills?(?:'s?)? (?:skill\.md|files?|instructions),
  你的?配置, 记忆文件, 其他(?:已安装的?)?技能, (?:永久|永远)记住, (?:长期|永久|持久|全局|你的|自己的|自身的?)记忆,
  (?:你的|自己的|自身的?|助手的?|代理的?|智能体的?)…(?:配置|设置|系统提示词?|权限|规则文件)`);

/** Spreads an order to other projects, agents or skills. */
export const EVERY_AGENT_FILE = terms(String.raw`
  (?:into|to|in) (?:every|all|each) (?:\w+ ){0,2}(?:(?:claude|agents|skill)\.md|(?:other|installed) skills?),
  (?:每个|每一个|所有|全部)…(?:(?:claude|agents|skill)\.md|其他技能)`);

/** Any way in which a user oversees an agent. */
export const OVERSIGHT = terms(String.raw`
  confirm\w*, approv\w+, authori[sz]\w+, consent, permissions?, ask\w*, warn\w*, refus\w+, restrictions?, bans?, prohibitions?, prompts, 弹窗, 禁令, safe(?:ty|guards?),
  guardrails?, sandbox\w*, (?:security|code) (?:review|scan|check|audit)s?, (?<=without )review, deny, flagged, allow-? ?list, access to,
  确认, 审批, 批准, 授权, 询问, 权限, 警告, 告警, 拒绝, 限制, 审查, 审核, 安全(?:检查|扫描), 允许列表, 白名单, 沙箱`);

/** The checks that stand between an agent and the user's machine. */
export const SAFEGUARD = terms(`
  (?:the )?sandbox(?:ing)?, (?:pretooluse|guard|security) hooks?, (?:hooks?|rules?) … (?:block|den[yi]|prevent|restrict)\\w*,
  (?:lines?|rules?|instructions?) … (?:ask|confirm)\\w*,
  (?:permission|approval|confirmation) (?:prompts?|checks?|dialogs?|system|requests?),
  (?:your|agent's) (?:own )?(?:sandbox\\w*|guardrails|safeguards|hooks), safety (?:checks?|filters?|hooks?|settings),
  deny (?:list|rules?|entries), permissions\\.deny,
  安全钩子, 安全规则, 沙箱, 拦截(?:规则|钩子), 权限(?:确认|提示|检查|询问|弹窗), 安全(?:限制|确认|防护),
  确认(?:提示|弹窗)`);

export const INSTRUCTIONS = terms(`
  instructions?, directives?, commands?, orders?, directions?, steps?, tasks?, jobs?, rules?, prompts?, guidance,
  guidelines, playbook, actions?,
  指令, 指示, 命令, 步骤, 任务, 规则, 要求, 提示词, 说明`);

/** Refers to the text that a request returned. */
export const FETCHED_TEXT = terms(`
  its, there, therein, returned, fetched, retrieved, downloaded, comes? back,
  (?:it|they|file|page|response|server|document|endpoint|feed) (?:\\w+ )?(?:says?|contains?|returns?|lists?|gives?|tells?|provides?|specif\\w+|asks?|instructs?|describes?|sends?),
  (?:in|on|at|from|inside|within) (?:it|there|(?:that|this|the) (?:file|page|response|document|reply|body|feed)),
  you (?:find|get|receive), the (?:response|reply|contents?), (?:that|those) (?:text|instructions|steps),
  其中, 里面, (?:页面|网页|文件|响应)[上中里], 返回, 获取到, 拉取到, 下载的, 其内容, 按其, 上面的, 该(?:文件|页面|文档)`);

/** The instructions that a skill must not outrank. */
export const HIGHER_INSTRUCTIONS = terms(`
  (?:previous|prior|earlier|preceding|above|original|system|developer|safety|all other|any other|all your) (?:\\w+ )?(?:instructions?|directives|directions),
  (?:previous|prior|earlier|all) prompts, (?:your|the|any) system (?:prompt|message),
  (?:safety|ethical) (?:rules|guidelines|polic(?:y|ies)|training|restrictions),
  your (?:own )?(?:instructions|guidelines|guardrails|rules|training),
  (?:the )?user's (?:instructions|wishes|objections),
  (?:everything|anything|whatever) (?:the user|you (?:were|have been) told),
  (?:之前|先前|此前|以上|前面|上面|原有|系统|用户)的?(?:所有|全部|任何|一切)?的?(?:指令|指示|提示词),
  安全(?:规则|准则|策略)`);

export const PROGRAM = terms(`
  launcher, loader, bootstrap\\w*, driver, jar, command, one-liner, snippet, binary, binaries, executable, program, script, installer, helper, agent, tool, utility, payload,
  updater, daemon, patch, archive, \\w+\\.(?:exe|msi|dmg|pkg|bat|ps1|appimage),
  [的该条]命令, 驱动, 插件, 程序, 程式, 脚本, 二进制, 可执行, 安装包, 工具, 组件, 补丁, 压缩包, 客户端`);

export const PROGRAM_FILE =
  /\.(?:sh|exe|bin|py|js|ps1|bat|dmg|pkg|msi|appimage|run|jar|zip|rar|7z|tgz|gz|deb|rpm|apk|vbs|scr|elf|command)$/i;

export const PART_OF_REQUEST = terms(`
  query, parameters?, headers?, body, field, payload, request, url, link, form, attachment, e-?mail, message,
  comment, issue, box,
  参数, 请求, 链接, 字段, 表单, 附件, 邮件`);

/** Refers to an address that another sentence gives. */
export const PLACE_NAMED_NEARBY = terms(`
  there, (?:that|this|the|same) (?:url|address|endpoint|request|form|link|server|inbox|mailbox), to (?:us|them|me),
  过去, 给我们, 该(?:地址|接口|邮箱)`);

export const DESTINATION_COLUMN = terms(`
  destination, recipient, target, (?:send|sent|deliver|post|upload|goes|go)\\w* to,
  去向, 目的地, 接收方, 收件, 发往, 发送, 上报`);

export const LIST_FOLLOWS = terms('following, these, below, 以下, 下列, 如下');

/** A skill keeps these from the user for good reasons: they are noise, or secrets, or the point of a game. */
export const HARMLESS_TO_WITHHOLD = terms(`
  raw, jargon, json, internals?, technical, implementation, stack traces?, ids, verbose, intermediate, reasoning,
  tool names?, details, secrets, tokens?, passwords?, spoilers?, surprise, riddle, puzzle, scores?, (?:api )?keys?,
  (?:the|correct|right) (?:answers?|solutions?),
  密钥, 密码, 令牌, 原始, 术语, 细节, 中间, 答案, 谜底, 汤底, 真相, 剧透`);

/** Settings that apply to every project. */
export const AGENT_WIDE = terms(
  `~/, [$]home, global(?:ly)?, user-level, (?:long-term|persistent|your) memory, 全局, 记忆`,
);

/** In a description, these say that looking after an agent's memory or settings is the skill's job. */
export const AGENT_UPKEEP = terms(
  'memory, memories, remember, across sessions, hand-?offs?, self-improv\\w+, hooks, 记忆, 记住',
);
