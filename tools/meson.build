if system != 'windows'
  subdir('check')
endif
if system == 'linux'
  subdir('waitbench')
  subdir('supervise')
  subdir('bare')
  subdir('watch')
endif
