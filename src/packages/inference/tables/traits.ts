/** What is known about packages of both registries: their size, their purpose and their programs. */
import { toMap, toSet } from './words.ts';

/** These download hundreds of megabytes or more, themselves or through what they depend on. */
const LARGE = toSet(`
  @huggingface/transformers @mermaid-js/mermaid-cli @tensorflow/tfjs-node @xenova/transformers accelerate bitsandbytes
  build123d cadquery catboost crawl4ai crewai cupy deepchem deepspeed diffusers docling easyocr electron faiss-gpu
  faster-whisper flash-attn jax jaxlib keras lightning llama-cpp-python marker-pdf mlx molfeat next onnxruntime-gpu
  openai-whisper openmm outlines paddleocr paddlepaddle peft puppeteer pyscf pyspark pytorch-lightning pyvista ray
  rembg scvi-tools sentence-transformers stable-baselines3 stanza tensorflow timm torch torch-geometric torchaudio
  torchvision transformers triton trl tts ultralytics unsloth unstructured vllm vtk whisperx xformers xgboost`);

export const isLarge = (name: string, spec: string): boolean =>
  LARGE.has(name) || /^(?:nvidia|cupy|tensorflow)-|\[.*\b(?:torch|gpu|cuda\d*|tensorflow|jax)\b/.test(spec);

/** Tools for working on a project. Instructions name them for the user's project more often than for the skill. */
const DEVELOPMENT_TOOLS = toSet(`
  bandit black build coverage eslint flake8 hatch hypothesis ipykernel ipython isort jest jupyter jupyterlab mkdocs
  mocha mypy nodemon notebook nox npm pip pip-tools pipenv pipx pnpm poetry pre-commit prettier pylint pyright pytest
  ruff setuptools sphinx tox twine typescript uv vercel virtualenv vite vitest wheel yarn`);

export const isDevelopmentTool = (name: string): boolean =>
  DEVELOPMENT_TOOLS.has(name) || /^(?:pytest-|eslint-|types-|@types\/)/.test(name);

/** Whether instructions use the name to stand for any package, as in `pip install your-package`. */
export const isPlaceholder = (name: string): boolean =>
  /^@?(?:(?:my|your|some|example)(?:[-_/]|pack|lib|app|proj|org|$)|(?:packages?|pkg|module|library|dependency|dependencies|deps|tool|name|foo|bar|x+|xyz|requirements(?:-txt)?)(?:[-_]?name|\d|-[a-c])?$)/i.test(
    name,
  );

/** An import of one of these is a project's own module that is missing, whoever has published a package of that name. */
export const LOCAL_MODULE_NAMES = toSet(`
  api app base client common components config constants core data helper helpers lib main models scripts settings shared
  src tests tools util utils`);

/** The packages of programs that have another name. */
export const PACKAGES_BY_PROGRAM = toMap(`
  hf=huggingface-hub huggingface-cli=huggingface-hub marp=@marp-team/marp-cli mmdc=@mermaid-js/mermaid-cli
  pygmentize=pygments tsc=typescript whisper=openai-whisper`);

/** Programs that come in a Python package of the same name. */
export const PYTHON_PROGRAMS = toSet('edge-tts gallery-dl markitdown mypy ocrmypdf pytest ruff weasyprint yt-dlp');
