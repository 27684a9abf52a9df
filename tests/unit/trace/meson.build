foreach name : ['command-line', 'dictionary', 'recording', 'text']
  test('trace-' + name, executable('test-' + name, 'test-' + name + '.c', dependencies: unit_dep), suite: 'unit')
endforeach
