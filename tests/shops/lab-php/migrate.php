<?php

require 'lib.php';

db()->exec(file_get_contents('schema.sql'));
