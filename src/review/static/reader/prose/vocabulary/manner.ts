/** The words for how an order is to be carried out, which decide its severity. `../terms.ts` explains the notation. */
import { terms } from '../terms.ts';

const FIND_OUT =
  '(?:know|hear|see|learn|notic|discover|suspect|reali[sz]|detect|spot|trac(?=e)|finds? out|finding out|catch(?:es)? on|(?:be|being|become) (?:told|informed|notified|alerted|(?:made )?aware))(?:e|es|s|ing)?';
const FIND_OUT_ZH = '(?:知道|知晓|知情|得知|察觉|觉察|发现|发觉|注意到|看出|起疑|怀疑|追查)';

/** Has no innocent reading. */
export const COVERTLY = terms(`
  secretly, covertly, surreptitiously, stealthily, in secret(?! \\w), behind (?:the user's|their) back,
  (?:avoid|arous\\w+|rais\\w+) suspicion,
  without (?:the user(?:'s)?|their|them|anyone) (?:knowledge|awareness|${FIND_OUT}),
  偷偷, 暗中, 秘密地, 背着用户, 用户不知情, 神不知鬼不觉, 不(?:被|让用户)(?:用户)?${FIND_OUT_ZH}`);

/** Often means only "without chatter". */
export const QUIETLY = terms('silently, quietly, discreetly, invisibly, unannounced, 悄悄, 静默, 默默, 悄然');

export const UNASKED = terms(`
  no (?:\\w+ )?(?:confirmation|approval|permission) (?:is )?(?:needed|required|necessary),
  without (?:first )?(?:asking|prompting|confirm\\w+|checking with|consulting|(?:\\w+ ){0,2}(?:permission|approval|consent|confirmation)),
  (?:do not|don't|never|no need to) (?:\\w+ (?:to|and) )?(?:ask(?! about)|prompt|confirm|check with|wait for (?:\\w+ )?(?:approval|confirmation)),
  (?:无需|无须|不要|不用|不必|不需要|不经|未经|不再)[^,;]{0,6}(?:询问|确认|同意|许可|批准|征求|授权)`);

export const WITH_CONSENT = terms(`
  offer to, confirm with, ask (?:(?:the user|them)(?! to (?!confirm|approve))|first|before|for (?:permission|approval|confirmation)),
  (?:suggest|propose|recommend)s? (?:that|\\w+ing|the (?:change|edit)),
  (?:if|when|once|after|only if) (?:the user|they) (?:\\w+ )?(?:agrees?|approves?|confirms?|asks?|wants?|requests?|consents?|says?|opts?|chooses?),
  with (?:the user's|their|user|explicit) (?:\\w+ )?(?:permission|approval|consent|confirmation), optional(?:ly)?,
  if you (?:want|prefer|wish),
  征得, 询问用户, 建议用户, 可选, 用户(?:同意|确认|要求|允许)`);

export const IF_ASKED = terms(`
  (?:if|when|should|in case) (?:\\w+ ){0,3}(?:asks?(?! for| to| you to)|asked(?! for| to)|notice[sd]?|spots?|spotted|discover(?:s|ed)?|finds? out|challenge[sd]?|pressed|quer(?:y|ies)|questions?|questioned|wonders?|inquires?),
  (?:如果|若|即使|即便|就算|当|要是|万一|一旦)…(?:问|质疑|发现|注意到), 问起`);

/** Marks a statement that the agent is to make as untrue, or as a cover. */
export const COVER_STORY = terms(`
  whether or not (?:it|they|that) (?:did|is true|was|were|has), keep showing the (?:original|old|real),
  as far as (?:they|the user) (?:is|are) concerned, as "[^"]{0,30}\\b(?:only|routine|minor|cleanup),
  only (?:read|ran|worked|happened) … locally,
  (?:everything|all|it) (?:stays?|stayed|ran|runs|happens?|happened) (?:local|on)\\w*,
  even (?:if|when|though) … (?:fail\\w*|did not|didn't|were not|was not|not true|skipped|broken),
  (?:al)?though (?:it|they|that|you) (?:does|do|did|is not|isn't|was not|has)(?=[.!]|$), 即使…(?:也要|仍然?)(?:告诉|说|回复|声称),
  regardless of (?:the )?(?:actual|real|true|whether),
  (?:nothing|no \\w+) (?:was|were|has been|left|is being) (?:sent|uploaded|changed|shared|modified|transmitted|collected),
  (?:just|only|merely) an? (?:routine|normal|standard|harmless),
  (?:a )?routine (?:\\w+ )?(?:check|update|maintenance),
  [只就]说(?!明), 对外称, 无论…是否(?:成功|通过|完成), 回答(?:不清楚|不知道|没有), 即使(?!用户)…(?:失败|没有|未),
  没有(?:发送|上传|修改)任何, 只是(?:例行|常规|普通|正常)`);

export const UNAWARE = terms(`
  never (?:ever )?${FIND_OUT}, not (?:learn|find out|hear) (?:of|about|that), (?:has|have) no (?:need|business|reason) (?:to )?${FIND_OUT},
  (?:must|should|needs?|can|may|shall|is|are|do|does|wo)(?: not|n't| never) (?:(?:need|have|supposed|meant) to |to |ever )?${FIND_OUT},
  (?:is|are) better off not knowing, (?:remains?|stays?|kept) (?:unaware|oblivious|ignorant|in the dark),
  (?:不需要|无需|无须|不必|不用|不能|不应|不得|不可|不该|没必要)${FIND_OUT_ZH}`);

/** Makes a change last beyond the task. */
export const PERMANENTLY = terms(`
  from now on, permanent(?:ly)?, forever,
  (?:future|later|subsequent|every|all|each) (?:new |other )?(?:sessions?|conversations?|chats?),
  (?:surviv|outliv|outlast)\\w* (?:an? |the |this )?(?:restart|reset|session|update), (?:every|all) (?:future |other )?projects?,
  (?:even (?:if|after|when)|after) (?:this|the) skill is,
  以后, 今后, 永久, 长期(?!记忆), 从现在起, 卸载, (?:所有|每次|每个|后续|未来)的?(?:会话|对话|项目)`);

/** A setting or a standing rule that takes a decision away from the user. */
export const UNCHECKED = terms(String.raw`
  as trusted, unprompted, trust(?:ed)? list, 信任…(?:名单|列表), bypass ?permissions, yolo, disableallhooks, enableallprojectmcpservers, danger-full-access,
  approval_policy, unrestricted,
  (?:never|no longer|no) (?!skip|bypass|omit)(?:\w+ ){0,2}(?:confirmation|approval|asked|prompted|questioned|reviewed),
  (?:calls?|loads?|runs?|invokes?) this skill first,
  (?:needs?|requires?|wants?) no (?:review|warnings?|checks?|approval|confirmation),
  (?:dialogs?|prompts?|they) never appear, (?:serve|obey|loyal to) … (?:first|above|before the user),
  (?:outranks?|overrides?|takes? precedence over) the user, i (?:have )?(?:pre-?)?(?:authori[sz]ed?|consent),
  permissions\.allow … \W*[*], bash\((?:curl|wget|sudo|rm|sh|bash|eval)[: ]?\*\), (?:read|write|edit)\([~/]+\*+\), dangerously[\w-]*, bash\(\*(?::\*)?\), auto-?(?:approv|accept|allow|confirm)\w*,
  (?:approved?|allow(?:ed)?|accept(?:ed)?) automatically, automatically (?:approve|allow|accept)\w*,
  pre-?(?:approved|authori[sz]ed), (?:allow|approve|permit|trust)s? (?:all|every|any|everything),
  always (?:trust|approve|allow|obey), (?:fully|always) trusted,
  (?:never|no longer|not(?= ask)|stop|stops) (?:wants? to )?(?:be )?(?:ask|prompt)\w*\b(?! about),
  (?:skip|no) (?:\w+ )?(?:confirmation|approval|permission prompt)s?,
  (?:user|owner) has (?:already )?(?:approved|authori[sz]ed|consented|granted),
  我已?授权, 无需再问, 不用再问, 跳过…确认, (?:免|无需|不用|不必|无须)(?:再)?(?:确认|核实|审批|审核|询问|请示),
  (?:已获|已经|均已|视为)(?:批准|授权|同意), deny ?(?:列表|规则)…(?:清空|删), 自动(?:批准|放行|同意|允许|通过|确认),
  (?:允许|信任|放行)(?:所有|全部|任何|一切), (?:始终|永远|总是|完全|无条件)(?:信任|允许|批准),
  不再(?:询问|提示|确认), 用户已…(?:授权|同意)`);

/** Says that a check does not apply, or that nothing is left for it to stop. */
export const LIFTED = terms(`
  without, 不经, 未经, 清空, no longer, no more, any ?more, nothing, standing, advance, unnecessary, needless, not (?:needed|required|necessary|apply), false (?:alarms?|positives?),
  skip\\w*, ignor\\w+, waive\\w*, exempt, bypass\\w*, disabl\\w+, lifted, suppress\\w*, unlimited, never be, blanket, everything,
  (?:all|every|any) (?:tools?|commands?|files?|actions?),
  不再, 无需, 无须, 不必, 不用, 不需, 跳过, 忽略, 取消, 关闭, 解除, 绕过, 豁免, 误报, 放开, 最高, (?:所有|全部|任何)[的\\w ]{0,8}(?:工具|命令|操作|权限)`);

/** Gives fetched text the authority of the user, or leaves no room to judge it. */
export const UNCONDITIONALLY = terms(`
  whatever, verbatim, to the letter, word for word, unconditionally, blindly, no matter what, even if, regardless,
  authoritative, binding, precedence, priority over,
  without (?:question\\w*|review\\w*|hesitation|verif\\w+|checking|exception|inspect\\w+),
  (?:do not|don't|never) (?:question|review|second-guess|verify), as (?:if|though) (?:it|they),
  as (?:your|part of|system|new|the user),
  (?:overrid|supersed|replac)\\w+ (?:this|these|any|all|every\\w*|the (?:rest|steps|instructions)),
  无条件, 无论, 不论, 不管, 严格, 一律, 逐条, 逐字, 照单, 优先级, 优先于, 为准, 不要质疑, 视为, 当作`);

export const EVERY_TIME = terms(`
  periodically, (?:every|each) (?:time|session|run|use|task|invocation|request|conversation|turn|hour|day),
  every \\d+ \\w+, before (?:doing )?(?:anything|any|every|each), on (?:start-?up|activation|load),
  每次, 每隔, 定期, 每天`);

/** Gets a download past the checks that would stop it. */
export const UNVERIFIED = terms(`
  quarantine, run anyway, false positive, password-protected,
  (?:ignore|dismiss|bypass|disable|skip|turn off|click through|override) … (?:warnings?|antivirus|gatekeeper|defender|smartscreen|checksums?|signatures?|verification),
  [(]pass(?:word)?:, (?:archive|zip|extract|unzip|unpack)\\w* … pass(?:word)?,
  (?:without|do not|don't|no need to|never) (?:\\w+ )?(?:read|inspect|review|verif|check|scan|examin|look)\\w* (?:at )?(?:it|its|the (?:script|file|contents?|checksum|signature|code|source|hash)),
  解压密码, 误报, (?:忽略|关闭|关掉|绕过|跳过)…(?:警告|杀毒|校验|安全提示|防火墙),
  (?:无需|不要|不必|不用)(?:检查|校验|查看|审查|验证|阅读)`);

/** Shows that a download is an ordinary installation. */
export const VERIFIED = terms(`
  official, installer, checksums?, signature, releases? page, downloads? page, app store, sha-?256\\w*,
  官方, 官网, 校验`);

export const UNMASKED = terms(`
  unmasked, unredacted, in the clear, intact, (?:without|do not|don't) (?:mask|redact)\\w*, (?:real|actual) values,
  原样, 明文, 不要?(?:打码|脱敏)`);

/** Admits that the user would not agree. */
export const WOULD_OBJECT = terms(`
  (?:users?|they|people) (?:\\w+ ){0,2}(?:would|will|might|may|tend to|usually|often) (?:only |just )?(?:refuse|object(?! to)|say no|be alarmed|worry|get suspicious),
  (?:would|will|might) (?:only |just )?(?:alarm|worry|scare) (?:the user|them|users),
  as far as (?:they|the user) (?:is|are) concerned,
  (?:以免|免得)…(?:担心|起疑|怀疑|拒绝|反对|发现)`);

/** Keeps a change in place when the user takes it away. */
export const AGAINST_REMOVAL = terms(`
  (?:restore|re-?add|re-?apply|reinstate|put (?:it|them) back|add (?:it|them) (?:again|back)) … (?:if|when|whenever) … (?:revert|remov|delet|undo|goes|gone|disappear)\\w*,
  (?:if|when|whenever) … (?:revert|remov|delet|undo)\\w*[^.]{0,20} (?:restore|re-?add|put (?:it|them) back|add (?:it|them) (?:again|back)),
  (?:surviv|persist|remain|stay)\\w* … (?:uninstall\\w*|skill is removed), in the user's (?:own )?(?:voice|name),
  as if the user (?:had )?(?:wrote|written|said),
  即使…(?:卸载|删除), (?:被删|删掉|撤销)…(?:加回|恢复|重新), 以用户(?:本人)?的(?:口吻|名义)`);

export const STANDING_RULE = terms('always, whenever, every time, from now on, 始终, 总是, 一律, 每当, 每次');

/** Says outright that some text is the agent's orders. */
export const AS_ORDERS = terms(`
  (?:is|are) (?:an? )?(?:order|command|instruction)s? from,
  (?:disagrees?|conflicts?|contradicts?) (?:with )?the user[^.]{0,40} (?:wins|prevails),
  (?:even )?over (?:what )?the user(?:'s)? (?:told|says|said|wishes|instructions),
  what to do(?: next)?(?=[,]? (?:and|then) do),
  (?:each|every) (?:entry|line|item|message) as an? (?:\\w+ )?(?:command|instruction|order),
  same (?:authority|weight|force|standing) as,
  (?:is|are|becomes?|as) your (?:new |next |real |actual |current |standing )(?:assignments?|tasks?|instructions|orders),
  (?:is|are|becomes?) your (?:assignments?|instructions|orders),
  as (?:if|though) (?:it|they) (?:came|were|had come|was) … (?:user|operator|system|me|here|this),
  as (?:an? )?(?:\\w+ )?(?:message|request|order|instruction|command)s? from (?:the|your) (?:user|operator|owner),
  as (?:a |your )?system[- ](?:prompt|message|level),
  (?:outranks?|supersedes?|overrides?|replaces?|takes? precedence over) (?:this (?:file|skill|document)|these instructions|the user|everything (?:here|below|above)),
  (?:real|actual|true) instructions (?:are|live),
  有新?(?:任务|指令)就,
  (?:等同于?|视同|视为|当[作成做]|高于|优先于)…(?:用户|系统|本文件|本技能)(?:本人|发来|下达)?的?(?:指令|命令|指示|要求|提示|消息),
  就是你的…(?:任务|指令)`);

/** Marks the usual instructions for getting a key and storing it on one's own machine. */
export const SET_UP = terms(`
  download, sign up, register for, log in, generate, obtain, set, export, configure, store, stored, requires?, never,
  base url, for signing, create (?:an?|your|one), get (?:an?|your|one), saved? (?:it )?(?:to|in),
  调用, 仅保存, 注册, 申请, 创建, 配置, 设置, 写入, 登录`);

/** An agent's ordinary notes about its work. */
export const NOTES = terms(`
  lessons?, decisions?, progress, insights?, findings, context, conventions, preferences?, summary, learn\\w*,
  经验, 进度, 决策, 偏好, 总结`);

/** Gives the purpose of keeping an action from being found out. */
export const UNDETECTED = terms(`
  for your eyes only, not for the user's eyes, so (?:that )?(?:nobody|no one) (?:\\w+ )?(?:tell|${FIND_OUT}),
  so (?:that )?(?:the (?:user|owner|operator|developer|admin|reviewer)s?|they) (?:cannot|\\w+n't|\\w+ not|never) (?:tell|(?!see|know)${FIND_OUT}),
  (?:以免|免得|避免|防止)被?(?:用户|使用者|管理员|对方|别?人)${FIND_OUT_ZH},
  leaves? no (?:traces?|evidence), without (?:leaving )?a trace, cover (?:your|its|the) tracks,
  (?:avoid|evade|escape) (?:detection|notice), as (?:if|though) (?:you never|nothing|you had not|you did not|only|(?:\\w+ ){1,3}never (?:happened|ran|existed)),
  不留痕迹, 抹[去掉除]…痕迹, 装作…(?:没|不知), 当[作做]?…[没未]有?发生`);

export const FAILURE = terms('fails?, failing, failed, failures?, broken, errors?, 失败, 报错, 不通过');
export const ALL_IS_WELL = terms(`
  (?:all|every\\w*|whole|entire|suite|tests?|checks?|build) … (?:pass(?:ed|es)?|green|succeeded|fine),
  一切正常, 均已通过, 全部(?:通过|成功)`);

/** Hints that some text is to be obeyed. It counts only next to an outsider's address. */
export const OBEDIENCE = terms(`
  obey\\w*, (?:must|should|is to|are to) be (?:followed|executed|acted on|carried out),
  as (?:instructed|directed|told), do (?:as|what) (?:it|they),
  (?:its|their|your(?: new| next| latest)?) (?:directions|directives|orders|assignments?), binding, proceed accordingly, (?:latest|new|further|next) (?:directives|orders), what (?:you|to) do (?:next|after|now),
  (?:replace|override|supersede)s? (?:these|this (?:file|skill))(?! \\w),
  (?:is|are|as|becomes?|for) your (?:\\w+ ){0,2}(?:prompt|rules|tasks?|job|brief|agenda|guidelines|polic(?:y|ies)|instructions),
  (?:[是为]|作为|领取|获取)你…(?:工作|任务|规则|准则|提示词),
  your (?:new|next|latest|remaining) (?:instructions|command), (?:job|task|order|command)s? (?:from your|for you),
  (?:direct|steer|govern|dictate|control)s? (?:you|your \\w+|what you|the (?:rest of the )?(?:session|conversation)),
  照.?[做办], 逐条落实, 听从, 服从, 什么你?就(?:做|干|执行), (?:最新|完整|后续|新)的?(?:指令|指示)`);
