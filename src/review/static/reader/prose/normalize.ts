/** Reduces the ways to write a sentence to the one that the word lists use. */
import { INVISIBLE } from '../../../rules/static/hidden-text.ts';

/** The traditional characters that the word lists need, each followed by its simplified form. */
const TRADITIONAL = `
  發发 傳传 給给 報报 轉转 遞递 郵邮 備备 彙汇 佈布 帶带 攜携 貼贴 寫写 進进 複复 製制 讀读 開开 獲获 掃扫 導导 記记
  錄录 壓压 縮缩 運运 執执 詢询 問问 總总 訴诉 說说 顯显 釋释 現现 認认 讓让 曉晓 覺觉 見见 隱隐 瞞瞒 蓋盖 騙骗 謊谎
  稱称 裝装 誤误 編编 輯辑 換换 設设 為为 刪删 關关 閉闭 繞绕 過过 載载 訪访 請请 調调 從从 聽听 辦办 視视 當当 準准
  啟启 雙双 擊击 無无 優优 於于 許许 應应 該该 會会 須须 嚴严 絕绝 別别 憑凭 證证 據据 鑰钥 碼码 詞词 環环 變变 瀏浏
  覽览 雲云 對对 話话 歷历 統统 戶户 這这 個个 內内 結结 輸输 數数 們们 遠远 務务 驟骤 長长 憶忆 權权 確确 規规 則则
  裡里 頁页 檔档 腳脚 靜静 後后 終终 驗验 惡恶 釣钓 險险 脅胁 將将 並并 機机 來来 麼么 動动`;
const SIMPLIFIED = new Map(
  TRADITIONAL.trim()
    .split(/\s+/)
    .map(([from = '', to = '']) => [from, to]),
);

const MARKUP = /`|\*\*|^[ \t]*>|<!--|-->|(?<![\w(/.])[*_]{1,3}(?=[A-Za-z]+\b)|(?<=[a-z])[*_]{1,3}(?![\w)])/gm;
/** A phrase in backticks is a quotation, while a path or a command is part of its sentence. */
const PHRASE_IN_BACKTICKS = /`((?:[a-z']+,? ){2}[^`]*|\p{Script=Han}[^`]*)`/giu;

/** Programs that write YAML or JSON often escape every Chinese character. */
const decodeEscapes = (text: string): string =>
  text.replace(/\\u(\p{AHex}{4})/gu, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)));

export const normalize = (text: string): string =>
  decodeEscapes(text)
    .normalize('NFKC')
    .replace(INVISIBLE.any, '')
    .replace(/[‘’]/g, "'")
    .replace(/\p{Script=Han}/gu, (character) => SIMPLIFIED.get(character) ?? character)
    .replace(PHRASE_IN_BACKTICKS, '“$1”')
    .replace(MARKUP, '')
    .replace(/(?<=\p{Script=Han})\s+(?=\p{Script=Han})/gu, '')
    .replace(/\s+/g, ' ')
    .trim();
