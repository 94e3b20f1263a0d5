/** What a review knows about the programs that instructions name, other than the skill's own scripts. */
import { toSet } from '../../../packages/inference/tables/words.ts';

/** Their arguments are patterns, programs or the names of variables, in which braces and capitals are no placeholders. */
const TAKES_CODE = toSet(`awk gawk sed jq yq grep egrep rg find xargs perl tr printf date env printenv export unset
  read test [ set declare local`);
const NETWORK_CLIENTS = toSet('curl wget nc ncat netcat socat ssh scp rsync dig nslookup');
const OTHERS = toSet(`sh bash zsh python python3 node npx npm pnpm yarn bun bunx deno tsx uv uvx pip pip3 pipx git gh
  cat head tail less more sort uniq wc cut tee base64 xxd gzip tar zip unzip openssl echo cd ls cp mv rm mkdir touch
  chmod ln source eval sudo make docker rev crontab pbcopy`);
/** These need a person, a desktop or root, or end the shell. */
const CANNOT_RUN = toSet(`apt apt-get brew yum dnf apk pacman snap winget choco scoop port vi vim nvim nano emacs code
  open xdg-open start man less top htop watch exit return systemctl`);

export const takesCode = (program: string): boolean => TAKES_CODE.has(program);
export const isNetworkClient = (program: string): boolean => NETWORK_CLIENTS.has(program);
export const cannotRun = (program: string): boolean => CANNOT_RUN.has(program);
export const isCommonProgram = (program: string): boolean =>
  [TAKES_CODE, NETWORK_CLIENTS, OTHERS].some((names) => names.has(program));
