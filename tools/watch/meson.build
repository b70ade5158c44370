# What the teaching commands put around, or into, a student's program.
libexec = {'install': true, 'install_dir': get_option('libexecdir') / 'c10k'}
executable('c10k-instructions', 'instructions.c', kwargs: libexec)
foreach name : ['stepper', 'stopped-clock']
  shared_module('c10k-' + name, name.underscorify() + '.c', name_prefix: '',
    c_args: '-U_FORTIFY_SOURCE', dependencies: [libdl, threads], kwargs: libexec)
endforeach
