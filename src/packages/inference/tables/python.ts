/** Well-known Python distributions, by the modules that they provide. */
import { toMap, toSet } from './words.ts';

/** Modules, in lower case, whose distribution has the same name. */
const SAME_NAME = toSet(`
  accelerate adjusttext aiodns aiofiles aiohttp aiolimiter aiosmtplib aiosqlite akshare albumentations alembic
  alive_progress alpha_vantage alphashape altair aniso8601 anndata annoy ansi2html anthropic anyio anytree
  apify_client appdirs apprise apscheduler arabic_reshaper arch argcomplete arrow arviz arxiv asana asciichartpy ase
  asteval astroid astropy astroquery asyncio_throttle asyncpg asyncssh atproto audioread authlib autopep8 av awkward
  babel backoff backtrader bandit baostock bcrypt beartype bibtexparser bidict bioservices biotite bitarray bitstring
  black blake3 bleach blessed blurhash bm25s bokeh boltons boto3 botocore bottle branca brotli browser_use build123d
  cachecontrol cachetools cadquery cairosvg caldav cantools cartopy catboost cattrs cbor2 ccxt celery cellxgene_census
  cerberus certifi cffi cftime chardet charset_normalizer chembl_webresource_client chess chevron chromadb cirq
  claude_agent_sdk click clickhouse_connect clickhouse_driver cloudinary cloudpickle cloudscraper cma cmocean cobra
  cohere colorama colorcet coloredlogs colorlog colorspacious colorthief commentjson commonmark configargparse
  confluent_kafka construct contextily cookiecutter corner coverage crawl4ai crewai croniter cryptography
  cssbeautifier cssmin cssselect cssutils curl_cffi cvxopt cvxpy cycler cyclopts cyvcf2 dacite darkdetect dash
  dashscope dask dataclasses_json datamol datasets datasketch dateparser ddgs deap decorator deep_translator deepchem
  deepdiff deepl defusedxml deltalake dendropy deprecated diagrams dictdiffer diff_match_patch diffusers dill diptest
  dirtyjson diskcache distinctipy distro django docker docling docopt docstring_parser docutils docx2pdf docx2python
  docx2txt docxcompose docxtpl dominate dowhy dpkt drawsvg dropbox duckdb duckduckgo_search dulwich dynaconf e2b
  easyocr ebooklib ecdsa econml edge_tts editdistance einops elasticsearch elementpath elevenlabs eli5 email_validator
  emcee emoji environs ephem esda et_xmlfile ete3 eth_abi eth_account eth_utils evaluate exa_py exifread extract_msg
  extruct ezdxf fabric factor_analyzer fake_useragent faker fal_client fastapi fastavro fasteners faster_whisper
  fastexcel fastjsonschema fastkml fastmcp fastparquet feedgen feedparser ffmpy ffn filelock filetype fiona fire
  firebase_admin flake8 flask flask_cors flask_sqlalchemy flatdict flowio fluids folium fonttools formulaic formulas
  fredapi freezegun fsspec ftfy func_timeout furl fuzzywuzzy gdown gensim geographiclib geoip2 geojson geopandas geopy
  gevent gget giturlparse glom gmpy2 google_auth_httplib2 google_auth_oauthlib googlemaps googletrans goose3 gpxpy gql
  gradio gradio_client graphviz great_tables greenlet groq gseapy gspread gtts gunicorn gymnasium h2 h3 h5py habanero
  halo haversine hdbscan hdf5plugin hjson hl7 hmmlearn holidays holoviews html2docx html2image html2text html5lib
  html_to_markdown htmldate htmldocx htmlmin httpcore httplib2 httpx httpx_sse huggingface_hub humanfriendly humanize
  hvac hvplot hyperopt hypothesis icalendar ics idna igraph ijson imagehash imageio imageio_ffmpeg imapclient img2pdf
  iminuit impacket importlib_metadata importlib_resources imutils inflect inflection influxdb_client inquirer
  inquirerpy inscriptis instaloader instructor intervaltree ipykernel ipython ipywidgets iso8601 isodate isort
  itsdangerous janome javalang jax jc jedi jellyfish jieba jinja2 jira jiwer jmespath joblib jsbeautifier json5
  json_repair jsondiff jsonlines jsonpatch jsonpath_ng jsonpickle jsonpointer jsonref jsonschema jupyter_client
  jupytext justext kaggle kagglehub kaleido keras keyring kneed korean_lunar_calendar kubernetes lancedb langchain
  langchain_anthropic langchain_community langchain_core langchain_openai langchain_text_splitters langcodes
  langdetect langfuse langgraph langsmith lark lark_oapi lasio latex2mathml ldap3 leidenalg levenshtein libcst
  libpysal librosa libsql_client lief lifelines lightgbm lightning lime linearmodels litellm livekit lizard
  llama_index llvmlite lmdb lmfit locust logomaker loguru logzero lunardate lxml lz4 mailchimp_marketing mako mammoth
  manim mapclassify markdown markdown2 markdown_pdf markdownify markitdown markupsafe marshmallow matchms matplotlib
  matplotlib_scalebar matplotlib_venn maxminddb mcp mdanalysis mdformat mdit_py_plugins mdtraj mdutils medchem meshio
  metpy mido minio missingno mistletoe mistralai mistune mlflow mlxtend mne mock modal molfeat more_itertools motor
  moviepy mp_api mplcursors mpld3 mplfinance mplhep mpmath msal msgpack msgspec mss munch music21 mutagen mwclient
  mwparserfromhell mygene mypy myvariant nameparser nanoid natsort nbclient nbconvert nbformat neo4j nest_asyncio
  netaddr netcdf4 netifaces netmiko networkx neurokit2 nh3 nibabel nilearn nltk noisereduce notion_client num2words
  numba numcodecs numexpr numpy numpy_financial oauthlib obspy ocrmypdf olefile ollama omegaconf onnx onnxruntime
  openai openapi_schema_validator openapi_spec_validator opencc openmm openpyxl optuna oracledb orjson ortools osmnx
  osqp outlines packaging paddleocr palettable pandas pandas_datareader pandas_market_calendars pandas_ta pandera
  panel papermill paramiko parse parsedatetime parsel parso passlib patchright pathos pathspec pathvalidate patsy
  pdf2docx pdf2image pdfkit pdfplumber pdfrw pdftext pedalboard peewee pefile peft pendulum pennylane pexpect pgvector
  phonenumbers piexif pika pikepdf pillow_heif pilmoji pinecone pingouin pint pixelmatch platformdirs playwright
  plotext plotly plotnine plumbum plyfile pmdarima polars polib polyline pooch portalocker portion powerlaw praw
  pretty_midi prettytable prince prometheus_client prompt_toolkit prophet protego psd_tools psutil pubchempy pulp
  puremagic py3dmol py7zr pyaml pyarrow pyasn1 pyautogui pybedtools pybigwig pybtex pycel pycocotools pycodestyle
  pycountry pycparser pycurl pydantic pydantic_ai pydantic_core pydantic_settings pydash pydeck pydeseq2 pydicom
  pydocstyle pydoe pydot pydub pyecharts pyee pyerfa pyexcel pyfaidx pyfiglet pyfixest pyflakes pygal pygame pygeohash
  pyglet pygments pygraphviz pyhanko pyhocon pyiceberg pyjson5 pykakasi pylatex pylatexenc pylint pyloudnorm
  pymannkendall pymatgen pymc pymediainfo pymilvus pymodbus pymongo pymoo pymssql pymupdf pymupdf4llm pymupdf_fonts
  pymysql pynput pyod pyodbc pyogrio pyomo pyopenms pyotp pypandoc pyparsing pypdf pypdf2 pypdfium2 pyperclip pypinyin
  pyppeteer pyproj pyquery pyranges pyreadr pyreadstat pyrogram pysam pyscf pyshacl pyspark pysrt pystac pystac_client
  pysubs2 pyteomics pytesseract pytest pytest_asyncio python_calamine python_minifier pytimeparse pytorch_lightning
  pytrends pyttsx3 pytube pytubefix pytz pyvips pyvis pyvista pyxlsb pyzbar pyzotero qdrant_client qiskit qrcode
  quantstats quart questionary qutip radon rank_bm25 rapidfuzz rarfile rasterio ratelimit rawpy ray rcssmin rdata
  rdflib rdkit readchar recurring_ical_events redis referencing regex rembg replicate reportlab requests
  requests_cache requests_html requests_mock requests_oauthlib requests_toolbelt resend responses respx retrying
  rfc3339_validator rfc3987 rich rich_argparse rich_click rioxarray rjsmin roman rouge_score rsa rtfde rtree ruff
  ruptures ruyaml s3fs sacrebleu safetensors salib scanpy scapy scenedetect schedule schemdraw scholarly scienceplots
  scikit_posthocs scipy scrapy seaborn segno selectolax selenium selfies semantic_version semanticscholar semver
  send2trash sendgrid sentence_transformers sentencepiece sentry_sdk setuptools sexpdata sgp4 sh shap shapely
  shellingham shodan shortuuid simple_salesforce simpleeval simplejson simplekml simpy six skyfield slack_bolt
  slack_sdk smart_open smolagents sniffio snowballstemmer sortedcontainers sounddevice soundfile soupsieve spacy
  sparqlwrapper spglib sphinx spotipy sqlalchemy sqlfluff sqlglot sqlite_utils sqlite_vec sqlmodel sqlparse squarify
  srt sshtunnel stable_baselines3 stanza starlette statsforecast statsmodels stix2 streamlit strictyaml stripe
  striprtf structlog sumy supabase svgelements svglib svgpathtools svgwrite sympy ta tableone tables tablib tabulate
  telethon tenacity tensorboard tensorflow termcolor textblob textdistance textstat texttable textual thefuzz tifffile
  tiktoken timm tinycss2 tinydb tinytag tld tldextract todoist_api_python together tokenizers toml tomli tomli_w
  tomlkit toolz toposort torch torch_geometric torchaudio torchvision tornado tqdm trafilatura transformers
  transitions tree_sitter tree_sitter_javascript tree_sitter_language_pack tree_sitter_languages tree_sitter_python
  tree_sitter_typescript treelib trimesh trino trio trl tsfresh tushare tweepy twilio twine typeguard typer
  typing_extensions tzdata tzlocal ua_parser uharfbuzz ujson ultralytics uncertainties unidecode unidiff unstructured
  uproot upsetplot uritemplate urllib3 user_agents uvicorn uvloop vadersentiment validators vega_datasets vllm vobject
  voluptuous voyageai vtk vtracer vulture w3lib waitress wand wandb watchdog watchfiles wcwidth weasyprint web3
  webcolors websockets werkzeug wfdb wget wheel wikipedia wikitextparser wordcloud wordfreq wrapt xarray xgboost
  xhtml2pdf xlrd xlsx2csv xlsxwriter xlutils xlwt xmldiff xmlschema xmltodict xxhash yahooquery yake yamale yamllint
  yapf yarl yaspin yfinance youtube_transcript_api yt_dlp zarr zeep zhconv zhipuai zstandard zxcvbn`);

/** The first distribution is installed, unless the skill names one of the others. */
const OTHER_NAME = toMap(`
  Bio=biopython Crypto=pycryptodome,pycrypto Cryptodome=pycryptodomex MySQLdb=mysqlclient OpenGL=pyopengl
  OpenSSL=pyopenssl PIL=pillow,pillow-simd ansible=ansible-core argon2=argon2-cffi atlassian=atlassian-python-api
  attr=attrs attrs=attrs azure.ai.documentintelligence=azure-ai-documentintelligence
  azure.ai.formrecognizer=azure-ai-formrecognizer azure.ai.inference=azure-ai-inference
  azure.ai.projects=azure-ai-projects azure.core=azure-core azure.cosmos=azure-cosmos azure.identity=azure-identity
  azure.keyvault.secrets=azure-keyvault-secrets azure.mgmt.compute=azure-mgmt-compute
  azure.mgmt.resource=azure-mgmt-resource azure.monitor.query=azure-monitor-query
  azure.search.documents=azure-search-documents azure.storage.blob=azure-storage-blob barcode=python-barcode
  bidi=python-bidi binance=python-binance biom=biom-format bs4=beautifulsoup4,bs4 bson=pymongo cairo=pycairo
  camelot=camelot-py can=python-can cassandra=cassandra-driver community=python-louvain cpuinfo=py-cpuinfo
  crontab=python-crontab,crontab
  cv2=opencv-python-headless,opencv-python,opencv-contrib-python,opencv-contrib-python-headless
  databricks.sdk=databricks-sdk dateutil=python-dateutil decouple=python-decouple deepgram=deepgram-sdk
  discord=discord-py,py-cord dns=dnspython docx=python-docx dotenv=python-dotenv edgar=edgartools elftools=pyelftools
  faiss=faiss-cpu,faiss-gpu ffmpeg=ffmpeg-python,python-ffmpeg finnhub=finnhub-python firecrawl=firecrawl-py
  fitz=pymupdf fpdf=fpdf2,fpdf freetype=freetype-py frontmatter=python-frontmatter git=gitpython github=pygithub
  gitlab=python-gitlab gnupg=python-gnupg google.ads=google-ads google.analytics.data=google-analytics-data
  google.api_core=google-api-core google.auth=google-auth google.cloud.aiplatform=google-cloud-aiplatform
  google.cloud.bigquery=google-cloud-bigquery google.cloud.firestore=google-cloud-firestore
  google.cloud.logging=google-cloud-logging google.cloud.pubsub_v1=google-cloud-pubsub
  google.cloud.secretmanager=google-cloud-secret-manager google.cloud.speech=google-cloud-speech
  google.cloud.storage=google-cloud-storage google.cloud.texttospeech=google-cloud-texttospeech
  google.cloud.vision=google-cloud-vision google.genai=google-genai google.generativeai=google-generativeai
  google.oauth2=google-auth google.protobuf=protobuf googleapiclient=google-api-python-client graphql=graphql-core
  grpc=grpcio hcl2=python-hcl2 hydra=hydra-core imblearn=imbalanced-learn jenkins=python-jenkins jose=python-jose
  jwt=pyjwt kafka=kafka-python libsbml=python-libsbml magic=python-magic markdown_it=markdown-it-py
  mpl_toolkits=matplotlib msoffcrypto=msoffcrypto-tool multipart=python-multipart,multipart
  mysql.connector=mysql-connector-python nacl=pynacl newspaper=newspaper4k,newspaper3k nmap=python-nmap odf=odfpy
  openslide=openslide-python opentelemetry=opentelemetry-sdk,opentelemetry-api paho=paho-mqtt pdfminer=pdfminer-six
  pkg_resources=setuptools plaid=plaid-python pptx=python-pptx primer3=primer3-py progressbar=progressbar2
  psycopg2=psycopg2-binary,psycopg2 psycopg=psycopg[binary] pwn=pwntools pylab=matplotlib pywt=pywavelets
  readability=readability-lxml ruamel=ruamel-yaml sass=libsass scvi=scvi-tools serial=pyserial shapefile=pyshp
  skbio=scikit-bio skimage=scikit-image sklearn=scikit-learn skopt=scikit-optimize sksurv=scikit-survival
  slugify=python-slugify snowflake.connector=snowflake-connector-python socketio=python-socketio socks=pysocks
  speech_recognition=speechrecognition spellchecker=pyspellchecker stl=numpy-stl tabula=tabula-py talib=ta-lib
  tavily=tavily-python telegram=python-telegram-bot umap=umap-learn usb=pyusb vcr=vcrpy
  vertexai=google-cloud-aiplatform vl_convert=vl-convert-python weaviate=weaviate-client websocket=websocket-client
  webvtt=webvtt-py whisper=openai-whisper whois=python-whois wikipediaapi=wikipedia-api yaml=pyyaml yara=yara-python
  z3=z3-solver zmq=pyzmq`);

/** Returns the distributions that provide a module such as `PIL.Image`, and the part of its name that they provide. */
export function findDistributions(module: string): { module: string; distributions: string[] } | undefined {
  const parts = module.split('.', 4);
  for (let length = parts.length; length > 0; length--) {
    const prefix = parts.slice(0, length).join('.');
    const distributions = OTHER_NAME.get(prefix) ?? (SAME_NAME.has(prefix.toLowerCase()) && [prefix.toLowerCase()]);
    if (distributions) return { module: prefix, distributions: distributions.map((name) => name.replaceAll('_', '-')) };
  }
  return undefined;
}

const RENAMED = new Set([...OTHER_NAME.values()].flat());

export const isKnownDistribution = (name: string): boolean =>
  RENAMED.has(name) || SAME_NAME.has(name.replaceAll('-', '_'));

/** A library loads these itself when one of its features is used, so the script never imports them. */
export const IMPLICIT_IMPORTS: [library: string, use: RegExp, module: string][] = [
  ['pandas', /\b(?:read_excel|to_excel|ExcelWriter|ExcelFile)\(/, 'openpyxl'],
  ['pandas', /['"]xlsxwriter['"]/, 'xlsxwriter'],
  ['pandas', /['"]xlrd['"]|\.xls['"]/, 'xlrd'],
  ['pandas', /['"]odf['"]|\.ods['"]/, 'odf'],
  ['pandas', /\b(?:read|to)_(?:parquet|feather)\(/, 'pyarrow'],
  ['pandas', /\b(?:read_html|read_xml|to_xml)\(/, 'lxml'],
  ['pandas', /\.to_markdown\(/, 'tabulate'],
  ['pandas', /\.to_latex\(|\.style\.(?:apply|format|map|set_|highlight|background)/, 'jinja2'],
  ['pandas', /\.plot[.(]|\.(?:hist|boxplot)\(/, 'matplotlib'],
  ['pandas', /['"](?:spearman|kendall)['"]/, 'scipy'],
  ['pandas', /\.(?:to_hdf|read_hdf|HDFStore)\(/, 'tables'],
  ['pandas', /\.plot\.(?:kde|density)\(|\.interpolate\(/, 'scipy'],
  ['polars', /\.read_excel\(/, 'fastexcel'],
  ['polars', /\.write_excel\(/, 'xlsxwriter'],
  ['polars', /\.(?:to|from)_pandas\(/, 'pyarrow'],
  ['bs4', /['"](?:lxml|lxml-xml|xml)['"]/, 'lxml'],
  ['bs4', /['"]html5lib['"]/, 'html5lib'],
  ['lxml', /\.cssselect\b/, 'cssselect'],
  ['openpyxl', /openpyxl\.drawing\.image/, 'PIL'],
  ['qrcode', /\bmake(?:_image)?\(/, 'PIL'],
  ['plotly', /\b(?:write_image|to_image)\(/, 'kaleido'],
  ['plotly', /plotly\.express/, 'pandas'],
  ['networkx', /\.draw(?:_\w{1,30})?\(/, 'matplotlib'],
  ['networkx', /\.(?:pagerank|hits|\w{1,30}_layout|adjacency_matrix)\(/, 'scipy'],
  ['networkx', /\.(?:\w{1,30}_layout|to_numpy_array)\(/, 'numpy'],
  ['altair', /\.(?:png|svg|pdf)['"]/, 'vl_convert'],
  ['duckdb', /\.(?:fetch|to_)?df\(/, 'pandas'],
  ['scanpy', /\.leiden\(/, 'leidenalg'],
  ['seaborn', /\.clustermap\(/, 'scipy'],
  ['imageio', /\.(?:mp4|webm|mov)['"]/, 'imageio_ffmpeg'],
  ['markdown', /codehilite/, 'pygments'],
  ['pypdf', /\.(?:de|en)crypt\(/, 'cryptography'],
  ['pypdf', /\.images\b/, 'PIL'],
  ['jwt', /['"][REP]S(?:256|384|512)['"]/, 'cryptography'],
  ['pydantic', /\bEmailStr\b/, 'email_validator'],
  ['fastapi', /\bUploadFile\b|\bForm\(/, 'multipart'],
  ['httpx', /\bhttp2 ?= ?True/, 'h2'],
  ['xarray', /\b(?:open_dataset|to_netcdf)\(/, 'netCDF4'],
];
