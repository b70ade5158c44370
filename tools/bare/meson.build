executable('c10k-bare', 'bare.c', dependencies: [cli], install: true,
  install_dir: get_option('libexecdir') / 'c10k')
