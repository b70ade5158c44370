# The first python3 on PATH may be one that cannot see the distribution's modules.
python = disabler()
foreach candidate : [meson.project_build_root() / 'env/bin/python3', '/usr/bin/python3', 'python3']
  found = find_program(candidate, required: false)
  if found.found() and run_command(found, '-c', 'import jinja2, markdown_it, rich', check: false).returncode() == 0
    python = found
    break
  endif
endforeach
if is_disabler(python)
  error('No python3 here can import rich, jinja2 and markdown_it. Run scripts/setup, or install them.')
endif

launcher = {'PYTHON': python.full_path(), 'VERSION': meson.project_version(), 'MODELS': ' '.join(model_names)}

# The installed launcher finds everything relative to itself, so a prefix can be moved.
bindir = get_option('prefix') / get_option('bindir')
relative = ['-c', 'import os, sys; print(os.path.relpath(*sys.argv[1:]), end="")']
configure_file(input: 'launcher.py.in', output: 'c10k', install_dir: get_option('bindir'),
  install_mode: 'rwxr-xr-x',
  configuration: launcher + {
    'DATA': run_command(python, relative, get_option('prefix') / datadir, bindir, check: true).stdout(),
    'PROGRAMS': '.:' + run_command(python, relative,
      get_option('prefix') / get_option('libexecdir') / 'c10k', bindir, check: true).stdout()})

install_subdir('c10k', install_dir: datadir / 'scripts', exclude_directories: '__pycache__')
