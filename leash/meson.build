executable('c10k-leash', 'leash.c', dependencies: [cli, os], install: true,
  install_dir: get_option('libexecdir') / 'c10k')
