/** The programs that skills commonly run, and the Debian package that has each. */

/** Programs whose package has the same name. */
const SAME_NAME = `
  asciidoctor autoconf automake bash bc black bzip2 cargo chromium clang clang-format clang-tidy
  cloc cmake composer cppcheck curl dash dc dos2unix doxygen espeak espeak-ng ffmpeg file flac flake8 fzf g++ gawk gcc
  gdb gfortran gh gifsicle git git-lfs grep gzip hugo hyperfine inkscape jpegoptim jq lame latexmk less lsof lynx make
  mediainfo meson mypy ocrmypdf octave openssl optipng pandoc patch perl pipx pkg-config plantuml pngquant potrace
  pylint python3 qpdf qrencode rclone rsync ruby rustc scala screen sed shellcheck shfmt socat sox sqlite3 strace tar
  tidy time tmux tree unoconv unzip valgrind w3m weasyprint wget whois wkhtmltopdf xsltproc xxd yamllint yq yt-dlp zip zsh zstd`;

/** The programs of each package that has another name. */
const BY_PACKAGE = {
  awscli: 'aws',
  aria2: 'aria2c',
  'bind9-dnsutils': 'dig nslookup',
  binutils: 'ar as ld nm objdump readelf strings',
  bsdextrautils: 'column hexdump',
  calibre: 'ebook-convert',
  'default-jdk-headless': 'jar javac',
  'default-jre-headless': 'java',
  'default-mysql-client': 'mysql',
  ffmpeg: 'ffprobe',
  fontconfig: 'fc-cache fc-list fc-match',
  'g++': 'c++',
  gcc: 'cc',
  'gdal-bin': 'gdalinfo ogr2ogr',
  'gettext-base': 'envsubst',
  ghostscript: 'gs ps2pdf',
  gnupg: 'gpg',
  'gnuplot-nox': 'gnuplot',
  'golang-go': 'go gofmt',
  graphviz: 'circo dot fdp neato sfdp',
  imagemagick: 'compare composite convert identify mogrify montage',
  iproute2: 'ip ss',
  'libimage-exiftool-perl': 'exiftool',
  libreoffice: 'libreoffice soffice',
  'librsvg2-bin': 'rsvg-convert',
  'libxml2-utils': 'xmllint',
  'lua5.4': 'lua',
  maven: 'mvn',
  'mupdf-tools': 'mutool',
  'netcat-openbsd': 'nc',
  'ninja-build': 'ninja',
  nodejs: 'node',
  npm: 'npm npx',
  'openssh-client': 'scp ssh ssh-keygen',
  'p7zip-full': '7z',
  'pdftk-java': 'pdftk',
  'php-cli': 'php',
  'poppler-utils': 'pdffonts pdfimages pdfinfo pdfseparate pdftocairo pdftohtml pdftoppm pdftotext pdfunite',
  'postgresql-client': 'pg_dump psql',
  procps: 'free pgrep pkill ps top',
  'protobuf-compiler': 'protoc',
  'python-is-python3': 'python',
  'python3-pip': 'pip pip3',
  'r-base-core': 'R Rscript',
  'redis-tools': 'redis-cli',
  ripgrep: 'rg',
  ruby: 'gem',
  'ruby-bundler': 'bundle',
  'tesseract-ocr': 'tesseract',
  'texlive-latex-base': 'pdflatex',
  'texlive-xetex': 'xelatex',
  'uuid-runtime': 'uuidgen',
  webp: 'cwebp dwebp',
  xvfb: 'Xvfb xvfb-run',
  'xz-utils': 'xz',
};

/** Debian has no package for these, or none that gives the program this name. */
const UNPACKAGED = `
  az bun bunx conda dart deno dotnet fd gcloud google-chrome helm julia kubectl magick mamba micromamba pnpm pwsh quarto
  swift tectonic terraform typst uv uvx yarn`;

const words = (text: string) => text.trim().split(/\s+/);

export const PROGRAM_PACKAGES = new Map<string, string | undefined>([
  ...words(SAME_NAME).map((name) => [name, name] as const),
  ...Object.entries(BY_PACKAGE).flatMap(([name, programs]) => words(programs).map((each) => [each, name] as const)),
  ...words(UNPACKAGED).map((name) => [name, undefined] as const),
]);
