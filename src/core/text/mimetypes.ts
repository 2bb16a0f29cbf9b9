/** Extensions start with a dot and are in lower case. The rest are whole file names. */
const NAMES: Record<string, string> = {
  "text/plain": ".txt .text .log .out .rst LICENSE COPYING NOTICE .gitignore .gitattributes .npmignore .dockerignore",
  "application/json":
    ".json .jsonc .map .geojson .har .webmanifest .babelrc .eslintrc .swcrc composer.lock deno.lock flake.lock Pipfile.lock",
  "application/jsonl": ".jsonl .ndjson",
  "application/x-ipynb+json": ".ipynb",
  "application/xml":
    ".xml .xsd .xsl .xslt .wsdl .rss .atom .plist .xaml .resx .csproj .fsproj .vbproj .vcxproj .props .targets .nuspec .gpx .kml",
  "image/svg+xml": ".svg",
  "text/html": ".html .htm .xhtml",
  "text/csv": ".csv",
  "text/tab-separated-values": ".tsv",
  "text/x-ini": ".ini .cfg .editorconfig .gitconfig .gitmodules .npmrc .flake8 .pylintrc .coveragerc",
  "text/x-dotenv": ".env",
  "text/x-diff": ".diff .patch",
  "application/yaml": ".yaml .yml .cff .clang-format",
  "application/toml": ".toml Cargo.lock Pipfile poetry.lock uv.lock",
  "application/pdf": ".pdf",

  "text/typescript": ".ts .mts .cts",
  "text/tsx": ".tsx",
  "text/javascript": ".js .mjs .cjs .jsx",
  "text/x-python": ".py .pyi .pyw",
  "text/x-go": ".go",
  "text/x-rust": ".rs",
  "text/x-java": ".java",
  "text/x-c": ".c",
  "text/x-c++": ".cpp .cc .cxx .h .hpp .hh .hxx",
  "text/x-csharp": ".cs",
  "text/x-ruby": ".rb .rake .gemspec Gemfile Rakefile",
  "text/x-php": ".php",
  "text/x-shellscript": ".sh .bash .bashrc .bash_profile",
  "text/css": ".css",
  "text/x-scss": ".scss",
  "text/x-kotlin": ".kt .kts",
  "text/x-swift": ".swift",
  "text/x-lua": ".lua",
  "text/x-vue": ".vue",
  "application/sql": ".sql",
  "text/x-makefile": ".mk Makefile GNUmakefile",
  "text/x-dockerfile": ".dockerfile Dockerfile Containerfile",

  "image/png": ".png",
  "image/jpeg": ".jpg .jpeg",
  "image/gif": ".gif",
  "image/webp": ".webp",
  "image/x-icon": ".ico",
  "audio/mpeg": ".mp3",
  "audio/wav": ".wav",
  "video/mp4": ".mp4",
  "font/ttf": ".ttf",
  "font/woff": ".woff",
  "font/woff2": ".woff2",
  "application/zip": ".zip .jar",
  "application/gzip": ".gz .tgz",
  "application/wasm": ".wasm",
  "application/octet-stream": ".bin .exe .dll .so .dylib .node .o .a .class .pyc .sqlite",
};

const MIMETYPES = new Map(
  Object.entries(NAMES).flatMap(([mimetype, names]) => names.split(" ").map((name) => [name, mimetype] as const)),
);

export function mimetypeOf(path: string): string {
  const name = path.slice(path.lastIndexOf("/") + 1);
  const extension = name.slice(Math.max(0, name.lastIndexOf("."))).toLowerCase();
  const known = MIMETYPES.get(name) ?? MIMETYPES.get(extension);
  return known ?? (name.startsWith(".env.") && extension !== ".md" ? "text/x-dotenv" : "text/markdown");
}

/** How much of a file `isBinary` looks at. */
export const SNIFF_BYTES = 8192;

export const isBinary = (bytes: Uint8Array): boolean => bytes.subarray(0, SNIFF_BYTES).includes(0);
