project('c10k', 'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=0.61',
  default_options: ['c_std=gnu11', 'buildtype=debugoptimized', 'warning_level=2'])

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', '-DC10K_VERSION="@0@"'.format(meson.project_version()),
  '-Wshadow', '-Wno-missing-field-initializers', language: 'c')
root = include_directories('.')

threads = dependency('threads')
libm = cc.find_library('m')
libdl = cc.find_library('dl')
jansson = dependency('jansson')
http_parser = cc.find_library('http_parser', has_headers: 'http_parser.h')
libev = cc.find_library('ev', has_headers: 'ev.h')
liburing = dependency('liburing', version: '>=2.3', required: get_option('uring'))
libuv = dependency('libuv', required: get_option('libuv'))
mpi = dependency('ompi-c', required: get_option('mpi'), include_type: 'system')

datadir = get_option('datadir') / 'c10k'
programs = {} # name: executable, for the manual pages

subdir('cli')
subdir('os')
subdir('protocol')
subdir('servers')
subdir('loadgen')
subdir('conformance')
subdir('microbench')
subdir('demos')
subdir('leash')
subdir('scripts')

programs += {'c10k': configure_file(input: 'scripts/launcher.py.in', output: 'c10k',
  configuration: launcher + {
    'DATA': meson.project_source_root(),
    'PROGRAMS': 'servers:loadgen:conformance:microbench:demos:leash'})}

install_subdir('experiments', install_dir: datadir)
install_subdir('plots', install_dir: datadir, exclude_directories: 'reference')
install_subdir('results/reference', install_dir: datadir / 'results')
# Lessons quote the sources, and exercises are built from them.
foreach folder : ['lessons', 'exercises', 'servers', 'demos', 'protocol', 'os', 'cli']
  install_subdir(folder, install_dir: datadir, exclude_files: 'meson.build')
endforeach

subdir('docs')
subdir('tests')
