foreach name : ['command-line', 'dictionary', 'recording']
  test('trace-' + name, executable('test-' + name, 'test-' + name + '.c', dependencies: unit_dep), suite: 'unit')
endforeach
test('trace-text', executable('test-text', 'util/test-text.c', dependencies: unit_dep), suite: 'unit')
test('trace-sorter', executable('test-sorter', 'util/test-sorter.c', dependencies: unit_dep), suite: 'unit')
