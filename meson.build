project('c10k', 'c',
  version: '0.3.0',
  license: 'MIT',
  meson_version: '>=0.61',
  default_options: ['c_std=gnu11', 'buildtype=debugoptimized', 'warning_level=2'])

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', '-DC10K_VERSION="@0@"'.format(meson.project_version()),
  '-Wshadow', '-Wno-missing-field-initializers', language: 'c')
system = get_option('system') == 'auto' ? host_machine.system() : get_option('system')
root = include_directories('.', 'lib', system == 'windows' ? 'lib/os/windows/include' : [])

system_libraries = []
foreach name : {'windows': ['ws2_32', 'psapi'], 'sunos': ['socket', 'nsl']}.get(system, [])
  system_libraries += cc.find_library(name)
endforeach
if system == 'darwin' # or select refuses more than 1,024 descriptors
  add_project_arguments('-D_DARWIN_UNLIMITED_SELECT', language: 'c')
endif

threads = dependency('threads')
libm = cc.find_library('m', required: false)

# Homebrew and FreeBSD's packages install where the compiler does not look.
package_libraries = []
package_headers = []
foreach prefix : system == 'linux' or meson.is_cross_build() ? [] : ['/opt/homebrew', '/usr/local']
  if import('fs').is_dir(prefix / 'include')
    package_libraries += prefix / 'lib'
    package_headers += '-I' + prefix / 'include'
  endif
endforeach
add_project_arguments(package_headers, language: 'c')
packaged = {'dirs': package_libraries, 'header_args': package_headers}

if get_option('http_parser_source') == ''
  http_parser = cc.find_library('http_parser', has_headers: 'http_parser.h', kwargs: packaged)
else
  source = meson.project_source_root() / get_option('http_parser_source')
  http_parser = declare_dependency(compile_args: ['-isystem', source], link_with: static_library(
    'http_parser', source / 'http_parser.c', c_args: '-w'))
endif
wslay = cc.find_library('wslay', has_headers: 'wslay/wslay.h', required: get_option('websocket'),
  kwargs: packaged)
# Static where it can be: loading all of it for SHA-1 and base64 would show in every memory figure.
nettle = dependency('nettle', static: true, required: get_option('websocket'))
libev = cc.find_library('ev', has_headers: 'ev.h', required: system == 'linux', kwargs: packaged)
liburing = dependency('liburing', version: '>=2.3', required: get_option('uring'))
libuv = dependency('libuv', required: get_option('libuv'))
if system == 'linux'
  libdl = cc.find_library('dl')
  jansson = dependency('jansson')
  openssl_headers = dependency('openssl', version: '>=3.0').partial_dependency(compile_args: true)
  mpi = dependency('ompi-c', required: get_option('mpi'), include_type: 'system')
endif

datadir = get_option('datadir') / 'c10k'
programs = {} # name: executable, for the manual pages

subdir('lib')
subdir('servers')
subdir('tools')
subdir('teaching')

summary({'Models': models_built, 'Models left out': models_left_out, 'WebSocket': has_websocket,
  'The generator and c10k': system == 'linux' ? 'yes' : 'left out: they need Linux'},
  list_sep: ' ', bool_yn: true)
if system != 'linux'
  subdir_done()
endif

subdir('loadgen')
subdir('scripts')

programs += {'c10k': configure_file(input: 'scripts/launcher.py.in', output: 'c10k',
  configuration: launcher + {
    'DATA': meson.project_source_root(),
    'PROGRAMS': 'servers:windows:loadgen:tools/check:tools/waitbench:tools/supervise:tools/bare:tools/watch:teaching:teaching/demos'})}

install_subdir('experiments', install_dir: datadir)
install_subdir('tools/services', install_dir: datadir / 'tools')
foreach folder : ['check', 'supervise', 'watch'] # a starter and an autograder build these
  install_subdir('tools' / folder, install_dir: datadir / 'tools', exclude_files: 'meson.build')
endforeach
install_subdir('plots', install_dir: datadir, exclude_directories: 'reference')
install_subdir('results/reference', install_dir: datadir / 'results')
# Lessons quote the sources, and exercises are built from them.
hidden = {'files': [], 'teaching': [], 'servers': []}
if not get_option('solutions')
  hidden = {'teaching': ['exercises/solutions', 'exercises/mistakes', 'first', 'homework/guides'],
    'servers': ['ring'], 'files': model_sources}
endif
foreach folder : ['teaching', 'servers', 'lib']
  install_subdir(folder, install_dir: datadir, exclude_files: ['meson.build'] + hidden['files'],
    exclude_directories: hidden.get(folder, []))
endforeach

subdir('docs')
subdir('tests')
