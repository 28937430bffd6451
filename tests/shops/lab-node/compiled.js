exports.query = () => require('./lib').pool.query('SELECT 1 AS mapped');
//# sourceMappingURL=compiled.js.map
