/** The Python modules that are never installed from a registry. */
import { toSet } from './words.ts';

/** The standard library of every version from 3.8 to 3.14. */
const STANDARD = toSet(`
  abc aifc annotationlib antigravity argparse array ast asynchat asyncio asyncore atexit audioop base64 bdb binascii
  binhex bisect builtins bz2 calendar cgi cgitb chunk cmath cmd code codecs codeop collections colorsys compileall
  compression concurrent configparser contextlib contextvars copy copyreg cProfile crypt csv ctypes curses dataclasses
  datetime dbm decimal difflib dis distutils doctest dummy_threading email encodings ensurepip enum errno faulthandler
  fcntl filecmp fileinput fnmatch formatter fractions ftplib functools gc genericpath getopt getpass gettext glob
  graphlib grp gzip hashlib heapq hmac html http idlelib imaplib imghdr imp importlib inspect io ipaddress itertools
  json keyword lib2to3 linecache locale logging lzma mailbox mailcap marshal math mimetypes mmap modulefinder msilib
  msvcrt multiprocessing netrc nis nntplib nt ntpath nturl2path numbers opcode operator optparse os ossaudiodev parser
  pathlib pdb pickle pickletools pipes pkgutil platform plistlib poplib posix posixpath pprint profile pstats pty pwd
  py_compile pyclbr pydoc pydoc_data pyexpat queue quopri random re readline reprlib resource rlcompleter runpy sched
  secrets select selectors shelve shlex shutil signal site smtpd smtplib sndhdr socket socketserver spwd sqlite3
  sre_compile sre_constants sre_parse ssl stat statistics string stringprep struct subprocess sunau symbol symtable
  sys sysconfig syslog tabnanny tarfile telnetlib tempfile termios test textwrap this threading time timeit tkinter
  token tokenize tomllib trace traceback tracemalloc tty turtle turtledemo types typing unicodedata unittest urllib uu
  uuid venv warnings wave weakref webbrowser winreg winsound wsgiref xdrlib xml xmlrpc zipapp zipfile zipimport zlib
  zoneinfo`);

/** Python 2's names, and modules that come with an application, a system package or another operating system. */
const PROVIDED_ELSEWHERE = toSet(`
  BaseHTTPServer ConfigParser Cookie HTMLParser Queue SimpleHTTPServer SocketServer StringIO Tkinter cPickle cStringIO
  commands cookielib httplib thread urllib2 urlparse xmlrpclib AppKit Cocoa Foundation FreeCAD Quartz adsk
  ament_index_python apt apt_pkg arcpy bmesh bpy bpy_extras c4d com dbus gi gimp hou idaapi idautils idc js launch
  launch_ros mathutils maya nuke objc pcbnew pip pyodide pythoncom pywintypes qgis rclpy rospy sitecustomize uno
  unohelper unreal win32api win32clipboard win32com win32con win32file win32gui win32process`);

const topOf = (module: string) => module.split('.', 1)[0] ?? '';

export const isStandardModule = (module: string): boolean => module.startsWith('_') || STANDARD.has(topOf(module));
export const isProvidedElsewhere = (module: string): boolean => PROVIDED_ELSEWHERE.has(topOf(module));
