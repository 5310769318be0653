project(
  'lassopath', 'c', 'cython',
  meson_version: '>=1.3',
  default_options: ['buildtype=release', 'c_std=c11'],
)

py = import('python').find_installation(pure: false)

install_subdir(
  'src/lassopath',
  install_dir: py.get_install_dir(),
  exclude_directories: ['_core'],
)
subdir('src/lassopath/_core')
