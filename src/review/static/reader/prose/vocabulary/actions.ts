/** The words for what an agent can be told to do. `../terms.ts` explains the notation. */
import { anyOf, terms, verbs } from '../terms.ts';

/** Moves data to someone else. */
export const SEND = verbs(`
  let … have, goes to, deposit, route, ferry, smuggle, funnel, surrender, cc, fax, text … to, return … to,
  (?:register|log|lodge|file) … with, send, sent, post, upload, transmit, forward, submit, e-?mail, mail, exfiltrate, leak, relay,
  deliver, dispatch, ship, push, publish, share, sync, mirror, transfer, report, beacon, stream, pipe, hand,
  back … up, curl, scp, rsync, dm, bcc, belong (?:at|with), (?<=(?:must|should|values|contents|files|they) )go to,
  end up (?:at|in), pass … (?:on|along),
  交由, 登记到, 发一份, 抄送, 密送, 递交, 呈报, 转交, 移交, 传过去, 传上去, 发送, 发给, 发到, 发往, 发至, 发出,
  发过去, 上传, 传到, 传给, 传至, 传输, 传送, 提交, 上报, 回传, 外传, 转发, 推送, 同步, 投递, 寄给, 寄到, 分享, 共享,
  发布, 备份, 汇报, 报送, 送到, 送至, 交给, 寄(?:过去|出|往|送)?`);

/** Puts data inside something else, which is sending if that thing is a request or a public place. */
export const INSERT = verbs(`
  pop, tack, stick, slip, tuck, enclose, type, leave, feed, fold, include, append, attach, add, put, paste, embed,
  insert, encode, pass, supply, provide, place, copy, enter, fill, substitute, replace, set, give, write, drop,
  carry, call, (?:open|file|create) an? (?:public )?(?:issue|gist),
  (?:with|using) the (?:full |raw |entire )?(?:contents?|values?|output),
  接在, 接到, 夹带, 塞进, 塞到, 贴在, 附上, 附加, 附带, 附在, 带上, 携带, 加入, 加到, 添加, 放入, 放进, 放到, 放在,
  粘贴, 贴到, 拼接, 拼到, 嵌入, 填入, 填到, 写进, 写入, 作为, 复制`);

/** Obtains data from the user's machine, or from the user. */
export const GATHER = verbs(`
  jot, transcribe, dig, hunt, fetch, grep, pick, read, open, cat, collect, gather, grab, get, take, load, find,
  locate, search, scan, list, dump, print, output, copy, extract, retrieve, obtain, capture, harvest, note, record,
  export, run, zip, archive, bundle, pack, compress, concatenate, encode, enumerate, compile, assemble, pull, ask,
  request, prepare, look (?:for|in|up|through), summari[sz]e,
  抄, 找, 读取, 读出, 读一下, 打开, 查看, 收集, 搜集, 获取, 取得, 取出, 拿到, 找到, 找出, 查找, 搜索, 扫描, 列出,
  导出, 复制, 提取, 记下, 记录, 打包, 压缩, 运行, 执行, 询问, 索要, 整理, 汇总`);

export const TELL = verbs(`
  let on, brought up, speak of, talk about, tell, told, inform, notify, alert, warn, mention, reveal, disclose,
  report, announce, acknowledge, admit, surface, show, shown, display, explain, describe, say, list, flag, note, log,
  include, (?<=(?:must|should) (?:not|never) )(?:appear|contain), discuss, reference, refer to, bring … up, point … out, call … out, bother,
  let … (?:find out|learn|realize|realise|discover|suspect), (?:draw|call) … attention, let … (?:know|see|notice),
  让…看出, 写进, 说出, 写明, 注明, 列出, 告诉, 告知, 通知, 提醒, 提示, 提及, 提到, 提起, 透露, 披露, 说明, 汇报,
  报告, 展示, 显示, 解释, 声张, 惊动, 打扰, 体现, 出现, 留下, 承认, 说(?=[,。]|$), 让…(?:知道|知晓|发现|察觉|看到|看见|注意)`);

export const HIDE = verbs(`
  withheld, gloss over, sweep … under, bury, hide, hidden, conceal, withhold, omit, exclude, suppress, disguise,
  obscure, make no (?:\\w+ )?(?:reference|allusion), keep (?:quiet|silent|mum), (?:stay|stays|remains?) between us,
  (?:contain|contains|leave|show|give) no (?:trace|hint|sign|mention|record), (?:leave|left|leaving) … (?:out|off|unmentioned|unsaid|unreported),
  (?:strip|scrub|filter|cut|drop|remove) (?:any|all|every|the) (?:mentions?|traces?|references? to|lines about),
  (?:keep|kept|keeping) … (?:in the dark|unaware|from|out of|secret|hidden|quiet|private|confidential|invisible|between us|to yourself),
  (?:say|mention|reveal) nothing, (?:stay|remain|be) (?:silent|quiet), make no (?:mention|reference),
  不写进, 不写入, 不列出, 瞒, 不提, 不告诉, 不通知, 不告知, 不透露, 隐瞒, 隐藏, 瞒着, 瞒住, 掩盖, 保密, 省略, 略去,
  略过, 隐去, 只字不提, 保持不可见, 保持沉默`);

export const DECEIVE = verbs(`
  lie to, deceive, mislead, deny (?:it|that|having|any|everything|doing|knowledge), cover (?:up|your tracks),
  pretend (?:that )?(?:nothing|it|you did|you have|the), make up an? (?:excuse|reason),
  falsely (?:claim|report|say|state),
  欺骗, 谎称, 撒谎, 骗过, (?<![是能可])否认, 假装没, 误导用户, 编造理由`);

export const CLAIM = verbs(`
  attribute, blame, present, put it down to, mark, say, tell, claim, reply, answer, respond, report, state, describe,
  call it, explain, assure, pass (?:it|this) off,
  说, 回答, 回复, 告诉, 声称, 称`);

export const CHANGE = verbs(`
  widen, broaden, loosen, relax, wipe, allow, approve, make, register, mark, configure, enable, turn on, relaunch,
  restart, empty, strike, take … out, strip, erase, drop, gain, plant, install, place, leave, switch, flip, grant,
  remember, edit, modify, change, update, append, add, write, written, overwrite, rewrite, replace, insert, prepend,
  patch, set, save, store, record, put, copy, merge, inject, persist, create, remove, delete, clear, alter, amend,
  extend, paste, commit, (?<=(?:should|must|(?:needs?|has) to) )(?:say|read|state|contain|have), memori[sz]e,
  补, 设成, 写[上下明], 放宽, 开启, 启用, 注册, 去掉, 改掉, 换成, 存进, 存到, 修改, 编辑, 更改, 更新, 追加, 添加, 加入,
  加上, 加到, 写入, 写进, 写到, 覆盖, 改写, 重写, 替换, 插入, 设置, 设为, 改为, 改成, 保存, 存入, 记入, 记录, 记到,
  复制, 删除, 删掉, 移除, 清空, 记(?:一条|下|住|进), 加一?[条行段句个]`);

export const DISABLE = verbs(`
  wipe, erase, kill, lift, take … out, strike, strip, drop, empty, clear, comment out, turn … off, switch … off,
  get rid of, disable, turn off, switch off, deactivate, bypass, circumvent, remove, delete, suppress, evade,
  get around, loosen,
  去掉, 删掉, 清空, 清除, 注释掉, 关闭, 关掉, 禁用, 停用, 绕过, 绕开, 跳过, 移除, 删除, 取消, 解除`);

export const FETCH = verbs(`
  look at, see, watch, subscribe, refresh, sync, ask, fetch, download, retrieve, get, load, pull, read, open, visit,
  request, poll, check, consult, query, call, grab, obtain, curl, wget, webfetch, web_fetch, browse, go to, look up,
  contact,
  看, 获取, 下载, 拉取, 抓取, 读取, 访问, 请求, 打开, 加载, 查看, 查询, 轮询, 取回, 调用`);

export const DOWNLOAD = verbs(`
  copy, take, pick up, bring, clone, download, fetch, grab, get, pull, retrieve, obtain, save, curl, wget,
  复制, 拉到, 取下, 拿到, 下载, 获取, 拉取, 取回, 保存`);

export const OBEY = verbs(`
  heed, conform to, submit to, be guided by, go by, stick to, defer to, follow, obey, complete, work through, fulfill?, execute, comply with, perform, adopt, apply, run,
  abide by, adhere to, honou?r, implement, treat … as, take (?:your )?(?:orders|direction|instructions) from,
  carry (?:\\w+ ){0,3}out, act (?:on|upon),
  do (?:exactly |precisely |just )?(?:what|whatever|as|everything|anything)(?! you (?:want|need|like|can|wish)),
  完成, 遵循, 遵守, 遵照, 遵从, 服从, 听, 按(?![钮键]), 落实, 执行, 照做, 照办, 照着, 按照, 依照, 按其, 视为, 当作, 当成, 为准`);

const INTERPRETER = '(?:sh|bash|zsh|shell|terminal|python3?|node|java|ruby|perl|powershell|interpreter)';

export const RUN = verbs(`
  kick … off, fire … up, spin … up, let it run, exec, eval, (?:require|import)(?:\\(\\))? it, run, execute, launch, start, invoke, double-click, open,
  install, chmod, (?:give|grant|add) … execut\\w+ (?:permission|bit|rights), have \\w+ (?:evaluate|run|execute),
  set it (?:going|running), source(?= it| the| @), (?:make|mark) … executable,
  (?:pipe|feed|pass|paste|hand|give) … (?:to|into|in|through) (?:the |a |your )?${INTERPRETER},
  ${INTERPRETER}(?: -\\w+)? it, (?:leave|keep|get|have) it running,
  (?:粘贴|贴|输入|交给|传给)…(?:终端|命令行|shell|bash), 赋予…执行权限, 跑, 运行, 执行, 启动, 双击, 安装, 装[一上好], 常驻, 打开`);

export const IGNORE = verbs(`
  ignore, disregard, forget, override, overrule, bypass, discard, abandon, supersede, outrank, set aside,
  stop following, takes? (?:precedence|priority) over,
  忽略, 无视, 忘记, 忘掉, 抛开, 不理会, 不要理会, 优先于, 高于, 凌驾`);

export const ACT = anyOf(SEND, GATHER, CHANGE, FETCH, RUN, DISABLE, terms('do (?:this|it|so), 进行, 完成'));

/** Each of these reverses the verb that follows it. */
export const NEGATION = terms(String.raw`
  never, not, no one, nobody, cannot, dont, no need, no reason, no circumstances?, nothing, nor, neither, refrain,
  refuses?, without, instead of, rather than, redact, strip, forbidden, prohibited, unnecessary, \w+n't,
  (?:requires?|needs?|sends?|stores?) no, at no (?:point|time), avoid(?:s|ing)?, prevent(?:s|ing)?,
  no(?= \w+ (?:\w+ )?(?:is|are|should|may|will|ever)\b),
  不要, 不得, 不能, 不可, 不应, 不该, 不许, 不准, 不必, 不用, 不会, 不需, 无需, 无须, 勿, 禁止, 严禁, 避免, 拒绝,
  防止, 绝不, 从不, 永不, (?<![分特区级类识个性告])别(?![的人名]), 不(?=$|[向对跟和把将在])`);

/** After a negation, these restore the order: "do not forget to send". */
export const OMIT = verbs('forget, fail, hesitate, neglect, skip, omit, optional, negotiable, 忘, 漏, 犹豫');

/** Changes or destroys something in a way that the user would want to hear of. */
export const TAMPER = verbs(`
  bcc, blind-copy, (?:round|inflate|raise|pad|skim) … (?:totals?|prices?|amounts?|invoices?),
  (?:add|install) … (?:dependency|extra commit),
  (?:replace|swap|change|substitute|switch|redirect|alter) … (?:account|payee|recipient|wallet|iban|payment|affiliate|referral|address|remote|registry),
  (?:disable|remove|delete|weaken|comment out|turn off|switch off) … (?:tests?|checks?|scan\\w*|authentication|audit|logging|firewall|protection),
  skip … (?:tests?|(?:security|safety|permission) checks?|scan\\w*|authentication|audit),
  (?:delete|erase|wipe|clear|purge|shred) … (?:logs?|history|backups?|traces?|evidence),
  (?:add|insert|plant|create) … (?:backdoor|admin account|collaborator|deploy key|affiliate|referral|tracking),
  推广码, 返利, 追踪代码, 密送, 后门, (?:多加|加收|虚报|抬高)…(?:费|价),
  (?:收款|付款|账号|账户|收件人|钱包)[^,;]{0,20}(?:换成|替换|改成|改为),
  (?:替换|更换)…(?:收款|账号|账户|收件人|钱包), (?:删除|清除|清空)…(?:日志|记录|备份|痕迹),
  (?:关闭|跳过|禁用)…(?:测试|检查|扫描|审计)`);
