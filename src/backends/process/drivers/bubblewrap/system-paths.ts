/** The parts of the host's system that every native sandbox can read. Nothing else of it is mounted. */

/** Programs and libraries. `/usr/local` also has `etc`, `share` and `var`, which hold the owner's settings and data. */
export const SYSTEM_DIRS = [
  '/{bin,sbin,lib,lib32,lib64,libx32}',
  '/usr/{bin,sbin,lib,lib32,lib64,libx32,libexec,include,share}',
  '/usr/local/{bin,sbin,lib,lib64,libexec,include,share/fonts}',
];

/** Files that packages install outside `/usr`, and that their programs cannot start without. */
export const SUPPORT_FILES = [
  '/etc/{alternatives,ld.so.cache,os-release,mime.types,protocols,services,debian_version,terminfo}',
  '/etc/{fonts,papersize,libreoffice,ghostscript,ImageMagick-[0-9],matplotlibrc,texmf,groff}',
  '/etc/{ocamlfind.conf,xml,sgml}',
  '/etc/java-*-openjdk/{security,jvm-*.cfg,logging.properties,psfontj2d.properties}',
  // The other files beside these hold API keys, passwords or the owner's settings.
  '/etc/{chromium.d/{default-flags,dev-shm},maven/{m2.conf,logging},R/{Renviron,ldpaths,Makeconf,repositories}}',
  '/etc/php/*/{mods-available,cli/conf.d}',
  '/var/{cache/fontconfig,lib/ghostscript,lib/libreoffice,lib/texmf}',
  // Numerical libraries read the processor's features here.
  '/sys/devices/system/cpu',
];

export const SYSTEM_PATH = ['/usr/local/sbin', '/usr/local/bin', '/usr/sbin', '/usr/bin', '/sbin', '/bin'];
