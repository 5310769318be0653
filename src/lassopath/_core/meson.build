cc = meson.get_compiler('c')

cython_args = [
  '-X', 'language_level=3,cdivision=True,wraparound=False,initializedcheck=False,auto_pickle=False',
  '-X', 'boundscheck=' + (get_option('boundscheck') ? 'True' : 'False'),
  '-I', meson.project_source_root() / 'src',
]
# No flag changes a result; they let loops with comparisons and square roots vectorise.
c_args = cc.get_supported_arguments('-fno-math-errno', '-fno-trapping-math', '-funroll-loops')

modules = [
  'kernels', 'runtime', 'matrix', 'design', 'strong', 'model', 'penalty', 'groups', 'family', 'cox',
  'screen', 'loss', 'sweep', 'newton', 'solver', 'path',
]
targets = {}
foreach name : modules
  targets += {name: [name + '.pyx', []]}
endforeach

# The leaf loops are built once per instruction set, and kernels.pyx picks one on import.
targets += {'leaves_baseline': ['leaves.pyx', []]}
if host_machine.cpu_family() == 'x86_64'
  avx2 = cc.get_argument_syntax() == 'msvc' ? ['/arch:AVX2'] : ['-mavx2', '-mfma', '-ffp-contract=fast']
  targets += {'leaves_avx2': ['leaves.pyx', avx2]}
endif

foreach name, target : targets
  py.extension_module(
    name, target[0],
    cython_args: cython_args + ['--module-name', 'lassopath._core.' + name],
    c_args: c_args + target[1],
    limited_api: '3.11',
    subdir: 'lassopath/_core',
    install: true,
  )
endforeach

fs = import('fs')
py.install_sources('__init__.py', subdir: 'lassopath/_core')
foreach name : modules
  if fs.exists(name + '.pyi')
    py.install_sources(name + '.pyi', subdir: 'lassopath/_core')
  endif
endforeach
